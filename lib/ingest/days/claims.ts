/** Weighs the reasons to take days for complete against the reopening of those days. The later one counts. */
import type { Day } from '../../base/day.ts';
import type { Claims } from './classify.ts';
import type { Closing } from './store.ts';

/** `at` is when the file was imported, in microseconds. */
type ImportedFile = Claims['files'][number] & { at: number };

export function resolveClaims(files: ImportedFile[], closings: Closing[]): Claims {
  const reopenings = closings.filter(({ cause }) => cause === 'reopened');
  const standing = closings.filter(({ day, at }) => !reopenings.some((other) => other.day === day && other.at > at));
  const listDays = (isMeant: (closing: Closing) => boolean): Day[] => standing.filter(isMeant).map(({ day }) => day);
  const isClosedAgain = ({ day, at }: Closing): boolean =>
    files.some((file) => file.at > at && file.days[0] <= day && day <= file.days[file.days.length - 1]) ||
    closings.some((other) => other.at > at && (other.cause === 'later-reports' ? other.day >= day : other.day === day));
  return {
    files,
    confirmed: new Set(listDays(({ cause }) => cause === 'sender' || cause === 'forced')),
    // A closing without a time was made before a close had to be forced.
    forced: new Set(listDays(({ cause, at }) => cause === 'forced' || at === 0)),
    reopened: new Set(reopenings.filter((reopening) => !isClosedAgain(reopening)).map(({ day }) => day)),
    dueThrough: Math.max(-1, ...closings.filter(({ cause }) => cause === 'later-reports').map(({ day }) => day)),
  };
}
