/** What every feature needs in order to build an alert. */
import type { Alert } from '../../schemas/alert.ts';
import { DAY_MS, type Day } from '../base/day.ts';
import { getTimeZone } from '../base/time-zone.ts';

/** Every alert is listed in the inbox. With `notify`, the outbox also sends it to each destination. */
export type AlertMode = 'notify' | 'record';

export interface RaisedAlert extends Alert {
  /** For an alert about a unit: the first day on which a recovery would end its episode. */
  earliestEnd?: Day;
}

/** An id is made from the alert's cause, so that raising the alert twice stores it once. */
export const buildAlertId = (...parts: string[]): string => parts.map(encodeURIComponent).join(':');

/** The time of an alert whose cause is a whole day: the last millisecond of that day in the account's time zone. */
export const formatEndOfDay = (day: Day, timeZone: string): string =>
  new Date(getTimeZone(timeZone).toInstant((day + 1) * DAY_MS) - 1).toISOString();
