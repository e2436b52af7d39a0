/** Describes what is wrong with a source's days, for feed alerts and for the warnings of an import. */
import { uniq } from 'es-toolkit';
import { type Day, formatDay } from '../../base/day.ts';
import { pluralize } from '../../base/format.ts';
import type { Outage } from '../days/outage.ts';
import type { HoldSummary } from '../holds/store.ts';

export interface Incident {
  source: string;
  /** Holes and missing advertisers have no kind, because one outage often shows as both. */
  kind?: 'values' | 'stopped' | 'slump';
  first: Day;
  last: Day;
  message: string;
  /** The command, or the console's button, that accepts these days as they are. */
  remedy?: 'close' | 'release';
  /** The ids of the alerts that have announced it. It has several if earlier incidents have grown together. */
  alertIds?: string[];
}

export interface Slump {
  source: string;
  day: Day;
  level: number;
}

/** A shallower slump, such as the end of a sale, is allowed for without an alert. */
const MAX_ANNOUNCED_LEVEL = 0.7;

const describeDays = (first: Day, last: Day): string =>
  first === last ? `on ${formatDay(first)}` : `from ${formatDay(first)} to ${formatDay(last)}`;

function describeOutage({ source, first, last }: Outage): Incident {
  const finding = `Source "${source}" has no spend ${describeDays(first, last)}, so its reports seem to be missing.`;
  const advice = 'No churn is read into the gap. Send the reports or, if nobody spent, close the days.';
  return { source, first, last, message: `${finding} ${advice}`, remedy: 'close' };
}

function describeHolds({ source, day, last, advertisers, stopped, stoppedOn, values }: HoldSummary): Incident[] {
  const date = formatDay(day);
  const incidents: Incident[] = [];
  if (advertisers > 0 && stopped === 0) {
    const finding = `${pluralize(advertisers, 'advertiser')} of source "${source}" went missing together on ${date}.`;
    const advice = 'Send their reports or, if they have really stopped, release them.';
    const message = `${finding} They are held for up to a week, and the others are scored as usual. ${advice}`;
    incidents.push({ source, first: day, last, message, remedy: 'release' });
  }
  if (stopped > 0) {
    const finding = `${pluralize(stopped, 'advertiser')} of source "${source}" stopped together on ${date}, and no reports have filled the gap.`;
    const message = `${finding} They now count as stopped, and get no alert or coupon of their own.`;
    incidents.push({ source, kind: 'stopped', first: stoppedOn, last: stoppedOn, message });
  }
  if (values > 0) {
    const finding = `Source "${source}" has ${pluralize(values, 'absurd cost')} on ${date}.`;
    const advice = 'Correct the reports or, if they are right, release them.';
    const message = `${finding} Scores use each unit's usual cost instead. ${advice}`;
    incidents.push({ source, kind: 'values', first: day, last: day, message, remedy: 'release' });
  }
  return incidents;
}

function describeSlump({ source, day, level }: Slump): Incident {
  const finding = `The typical advertiser of source "${source}" spent ${Math.round(100 * level)}% of its usual on ${formatDay(day)}.`;
  const advice = 'Everyone is scored against that fall. If it was no holiday, check the reports.';
  return { source, kind: 'slump', first: day, last: day, message: `${finding} ${advice}` };
}

/** Only the command line shows this, since the console offers the remedy as a button. */
export function describeWithCommand({ source, first, last, message, remedy }: Incident): string {
  if (!remedy) return message;
  const through = first === last ? '' : ` --through ${formatDay(last)}`;
  return `${message} To do that, run: adkeep ${remedy} ${formatDay(first)}${through} --source ${JSON.stringify(source)}`;
}

const touches = (a: Omit<Incident, 'message'>, b: Omit<Incident, 'message'>): boolean =>
  a.source === b.source && a.kind === b.kind && a.first <= b.last + 1 && b.first <= a.last + 1;

/** Lists the incidents in order of day. Those that touch are one incident, which its first day describes. */
export function buildIncidents(outages: Outage[], holds: HoldSummary[], slumps: Slump[]): Incident[] {
  const gaps = [...outages.map(describeOutage), ...holds.flatMap(describeHolds)];
  // On a holiday some advertisers go missing while the others slump, and that is one incident.
  const isInGap = ({ source, day }: Slump): boolean =>
    gaps.some((gap) => !gap.kind && gap.source === source && gap.first <= day && day <= gap.last);
  const deepSlumps = slumps.filter((slump) => slump.level < MAX_ANNOUNCED_LEVEL && !isInGap(slump));
  const all = [...gaps, ...deepSlumps.map(describeSlump)];
  const incidents: Incident[] = [];
  for (const incident of all.sort((a, b) => a.first - b.first)) {
    const earlier = incident.kind === 'stopped' ? undefined : incidents.findLast((other) => touches(other, incident));
    if (earlier) earlier.last = Math.max(earlier.last, incident.last);
    else incidents.push(incident);
  }
  return incidents;
}

/** An incident grows at its end and may be backfilled from its start, so it is new only if it touches none seen before. */
export const findNewIncidents = (current: Incident[], seen: Omit<Incident, 'message'>[]): Incident[] =>
  current.filter((incident) => !seen.some((old) => touches(old, incident)));

/** Lists the alerts that announced this incident, or a part of it. */
export const findAlertIds = (incident: Incident, seen: Incident[]): string[] =>
  uniq(seen.filter((old) => touches(old, incident)).flatMap(({ alertIds = [] }) => alertIds));
