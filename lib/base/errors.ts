/** Something the user can put right. Its message says what was wrong, where, and what to do; no stack is shown. */
export class UserError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export type ErrorCode = 'usage' | 'invalid' | 'ambiguous' | 'too-large' | 'too-little-data' | 'not-found' | 'conflict';
