/** The formats of the JSON that we store. Raise one when an older release could no longer read what is written. */
import { UserError } from './errors.ts';

export const FORMATS = { model: 1, mechanism: 1 };

export function checkFormat(kind: keyof typeof FORMATS, found: unknown): void {
  if (!Number.isInteger(found)) throw new UserError('invalid', `This is not a ${kind} that adkeep wrote.`);
  if ((found as number) > FORMATS[kind]) {
    throw new UserError('conflict', `A newer adkeep wrote this ${kind} (format ${found}). Upgrade to use it.`);
  }
}
