/** What can be wrong with a file or a row, as data, and the words for it. The console imports this file too. */
import { UserError } from '../../base/errors.ts';

/** The import options, by their names on the command line. */
export type ImportOptionName =
  | 'map'
  | 'source'
  | 'date-order'
  | 'decimal'
  | 'currency'
  | 'date'
  | 'daily'
  | 'sheet'
  | 'encoding'
  | 'translate'
  | 'divide'
  | 'signals'
  | 'overlap'
  | 'version-column'
  | 'row-key'
  | 'mapping'
  | 'save-mapping';

/** One way to settle an ambiguity. A switch, such as `daily`, has no value. */
export interface Fix {
  option: ImportOptionName;
  value?: string;
  /** When this fix is the right one, such as "If each row really is one day". */
  condition?: string;
}

/** A question that stops an import, or a warning that does not. */
export interface Ambiguity {
  /** One or more sentences that name no option. */
  problem: string;
  fixes: Fix[];
  /** The file's columns, for a form that lets the user choose among them. */
  columns?: string[];
}

/** Each interface has its own names for the options, so it words the fixes with its own `describeFix`. */
export function describeAmbiguity(
  { problem, fixes }: Ambiguity,
  describeFix: (fix: Fix) => string,
  verb: string,
): string {
  const unconditional = fixes.filter((fix) => !fix.condition).map(describeFix);
  const conditional = fixes.filter((fix) => fix.condition);
  return [
    problem,
    ...(unconditional.length > 0 ? [`${verb} ${unconditional.join(' or ')}.`] : []),
    ...conditional.map((fix) => `${fix.condition}, ${verb.toLowerCase()} ${describeFix(fix)}.`),
  ].join(' ');
}

function describeAsFlag({ option, value }: Fix): string {
  if (value === undefined) return `--${option}`;
  // A value such as "$" is quoted, so that the flag can be pasted into a shell.
  return /^[\w=.-]+$/.test(value) ? `--${option} ${value}` : `--${option} '${value.replaceAll("'", "'\\''")}'`;
}

export const describeWithFlags = (ambiguity: Ambiguity): string => describeAmbiguity(ambiguity, describeAsFlag, 'Add');

/** A file that cannot be read until the user sets an option. The message words that for the command line. */
export class AmbiguityError extends UserError {
  readonly ambiguity: Ambiguity;

  constructor(ambiguity: Ambiguity, code: UserError['code'] = 'ambiguous') {
    super(code, describeWithFlags(ambiguity));
    this.ambiguity = ambiguity;
  }
}

export function notDailyError(evidence: string): AmbiguityError {
  return new AmbiguityError({
    problem: `its rows do not look daily: ${evidence}. Export it again by day.`,
    fixes: [{ option: 'daily', condition: 'If each row really is one day' }],
  });
}

export function encodingError(likelyEncoding = 'NAME'): AmbiguityError {
  const examples = 'Excel saves CSV as windows-1252 in the Americas and western Europe, and as shift_jis in Japan';
  return new AmbiguityError({
    problem: `its text is damaged, or in another encoding. Save it as UTF-8, or name its encoding (${examples}).`,
    fixes: [{ option: 'encoding', value: likelyEncoding }],
  });
}

function toUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  const { code, message } = error as { code?: string; message: string };
  switch (code) {
    case 'ENOENT':
      return new UserError('invalid', 'there is no such file');
    case 'Z_BUF_ERROR':
      return new UserError('invalid', 'the gzip data is cut short');
    default:
      return new UserError('invalid', `it cannot be read (${message})`);
  }
}

/** Names the file in an error from reading it. Whatever a format's library throws is about the file that it was given. */
export function fileError(path: string, error: unknown, columns?: string[]): UserError {
  const cause = toUserError(error);
  const named =
    cause instanceof AmbiguityError
      ? new AmbiguityError({ ...cause.ambiguity, ...(columns && { columns }) }, cause.code)
      : new UserError(cause.code, '');
  named.message = `${path}: ${cause.message}`;
  return named;
}
