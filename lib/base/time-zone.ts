/** Converts between instants, which are milliseconds since 1970, and the days and clock times of a time zone. */
import { DAY_MS, type Day, MINUTE_MS } from './day.ts';
import { UserError } from './errors.ts';
import { memoize } from './memoize.ts';

export interface TimeZone {
  dayAt(instant: number): Day;
  today(): Day;
  /** The instant at which the zone's clocks showed `wallTime`, which is given as if it were UTC. */
  toInstant(wallTime: number): number;
}

/** Clocks change only on a quarter of an hour, so one slow look-up of the offset serves the whole quarter. */
const QUARTER_HOUR_MS = 15 * MINUTE_MS;

/** Builds a function that gives the zone's offset from UTC at an instant, in milliseconds. */
function buildOffsetLookup(timeZone: string): (instant: number) => number {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new UserError('usage', `"${timeZone}" is not a time zone. Use a name such as Europe/Berlin.`);
  }
  const offsetInQuarter = memoize((quarter: number): number => {
    const [, sign, hours = 0, minutes = 0] =
      /GMT([+-])(\d+):(\d+)/.exec(format.format(quarter * QUARTER_HOUR_MS)) ?? [];
    return (sign === '-' ? -MINUTE_MS : MINUTE_MS) * (Number(hours) * 60 + Number(minutes));
  });
  return (instant) => offsetInQuarter(Math.floor(instant / QUARTER_HOUR_MS));
}

/** Looks up a zone by its IANA name, such as Europe/Berlin. */
export const getTimeZone = memoize((name: string): TimeZone => {
  const offsetAt = name === 'UTC' ? (): number => 0 : buildOffsetLookup(name);
  const zone: TimeZone = {
    dayAt: (instant) => Math.floor((instant + offsetAt(instant)) / DAY_MS),
    today: () => zone.dayAt(Date.now()),
    toInstant(wallTime) {
      const before = offsetAt(wallTime - DAY_MS);
      const after = offsetAt(wallTime + DAY_MS);
      // When the clocks change, some times are skipped or repeated. Those take the offset from before the change.
      const isAfterChange = offsetAt(wallTime - before) !== before && offsetAt(wallTime - after) === after;
      return wallTime - (isAfterChange ? after : before);
    },
  };
  return zone;
});
