/** Decides which days `adkeep score` scores, and explains a request that no closed day meets. */

import { groupBy } from '../../base/collections.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';

export interface SourceDay {
  source: string;
  day: Day;
}

/** Either end alone asks for that one day. */
export interface DayRequest {
  asOf?: Day;
  through?: Day;
}

/** Returns one list for each requested day, in order. A list holds the sources that have closed that day. */
export function selectDays(closed: SourceDay[], first: Day, last: Day): SourceDay[][] {
  if (first > last) throw new UserError('usage', '--through must not be before --as-of.');
  const sorted = closed.toSorted((a, b) => a.day - b.day);
  const earliest = sorted[0].day;
  const latest = sorted[sorted.length - 1].day;
  if (last > latest) {
    const advice = `The last closed day is ${formatDay(latest)}.`;
    throw new UserError('invalid', `${formatDay(last)} is still open or has reports missing. ${advice}`);
  }
  const requested = sorted.filter(({ day }) => day >= first && day <= last);
  if (requested.length > 0) return [...groupBy(requested, ({ day }) => day).values()];
  const problem = `${formatDay(last)} is not a closed day.`;
  if (last < earliest) throw new UserError('invalid', `${problem} The reports start on ${formatDay(earliest)}.`);
  const advice = 'Reports seem to be missing. If they are all in, close the day.';
  throw new UserError('invalid', `${problem} ${advice}`, `adkeep close ${formatDay(last)}`);
}
