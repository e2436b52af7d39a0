/** Versions of the JSON formats in which models and mechanisms are stored. */
import { UserError } from './errors.ts';

/** Raise a version when an older release could no longer read what is written. */
export const FORMAT_VERSIONS = { model: 2, 'call model': 1, mechanism: 2 };

export function checkFormatVersion(kind: keyof typeof FORMAT_VERSIONS, found: unknown): void {
  if (!Number.isInteger(found)) throw new UserError('invalid', `This is not a ${kind} that adkeep wrote.`);
  if ((found as number) > FORMAT_VERSIONS[kind]) {
    throw new UserError('conflict', `A newer adkeep wrote this ${kind} (format ${found}). Upgrade to use it.`);
  }
}
