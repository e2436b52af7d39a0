/** The one kind of error that is shown to users as it is. Any other error is a fault in adkeep or in a server. */

/** A problem that the user can fix. Its message says what was wrong, where, and what to do. No stack is shown. */
export class UserError extends Error {
  readonly code: ErrorCode;
  /** The command that would help. Only the command line shows it, since the console has controls of its own. */
  readonly command?: string;

  constructor(code: ErrorCode, message: string, command?: string) {
    super(message);
    this.code = code;
    this.command = command;
  }
}

export type ErrorCode = 'usage' | 'invalid' | 'ambiguous' | 'too-large' | 'too-little-data' | 'not-found' | 'conflict';
