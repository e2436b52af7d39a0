import { DAY_MS, type Day } from './day.ts';
import { UserError } from './errors.ts';
import { remembering } from './memoize.ts';

/** The account's time zone. Instants are milliseconds since 1970. */
export interface Zone {
  dayOf(instant: number): Day;
  today(): Day;
  /** When the account's clocks showed `wallTime`, which is given as if it were UTC. */
  instantOf(wallTime: number): number;
}

/** Clocks change on a quarter of an hour, so one slow look-up serves the whole quarter. */
const QUARTER_MS = 900_000;

function offsetsIn(timeZone: string): (instant: number) => number {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new UserError('usage', `"${timeZone}" is not a time zone. Use a name such as Europe/Berlin.`);
  }
  const offsetIn = remembering((quarter: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(quarter * QUARTER_MS)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  });
  return (instant) => offsetIn(Math.floor(instant / QUARTER_MS));
}

export const zoneNamed = remembering((timeZone: string): Zone => {
  const offsetAt = timeZone === 'UTC' ? (): number => 0 : offsetsIn(timeZone);
  const zone: Zone = {
    dayOf: (instant) => Math.floor((instant + offsetAt(instant)) / DAY_MS),
    today: () => zone.dayOf(Date.now()),
    instantOf(wallTime) {
      const [before, after] = [offsetAt(wallTime - DAY_MS), offsetAt(wallTime + DAY_MS)];
      // Around a change of the clocks, a time that came twice or never is read by the clock before the change.
      const isAfter = offsetAt(wallTime - before) !== before && offsetAt(wallTime - after) === after;
      return wallTime - (isAfter ? after : before);
    },
  };
  return zone;
});
