/** Presents scores to a person at the command line. */
import { formatMoney, formatPercent, labelMoney, pluralize } from '../../base/format.ts';
import { formatTable } from '../../base/text-table.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { NamedScore } from './store.ts';

export const RULE_NOTICE =
  'Ranked by a rule, not a model, so there is no probability: the spend that would be lost if the last 3 days were the new pace.';

export const describeNoneEligible = ({ level, epsilon, window }: ChurnSettings): string =>
  `No ${level} spent more than ${epsilon} in the last ${pluralize(window, 'day')}, so there is none to score.`;

const MAX_NAME_LENGTH = 40;

/** Campaign names often differ only at one end, so a long one loses its middle. */
export function shorten(name: string): string {
  const letters = [...name];
  if (letters.length <= MAX_NAME_LENGTH) return name;
  const half = MAX_NAME_LENGTH / 2;
  return `${letters.slice(0, half).join('')}…${letters.slice(1 - half).join('')}`;
}

/** Leaves out any column that would tell the reader nothing. */
export function renderScoreTable(scores: NamedScore[], currency: string | null): string {
  const varies = (field: keyof NamedScore): boolean => scores.some((score) => score[field] !== scores[0][field]);
  const hasDays = varies('as_of');
  const hasSources = varies('source');
  const hasOwners = scores.some(({ owner }) => owner);
  const hasAdvertisers =
    scores.some(({ unit_id, advertiser_id }) => unit_id !== advertiser_id) && varies('advertiser_id');
  return formatTable(
    scores.map((score) => ({
      ...(hasDays && { Day: score.as_of }),
      ...(hasSources && { Source: score.source }),
      ...(score.level === 'unit' && { Unit: shorten(score.unit_name || score.unit_id) }),
      ...((hasAdvertisers || score.level !== 'unit') && {
        Advertiser: shorten(score.advertiser_name || score.advertiser_id),
      }),
      ...(hasOwners && { Owner: shorten(score.owner ?? '') }),
      ...(score.churn_risk !== null && { Risk: formatPercent(score.churn_risk) }),
      ...(score.probability !== null && { Chance: formatPercent(score.probability) }),
      [labelMoney('Spent', currency)]: formatMoney(score.window_cost),
      ...(score.task === 'churn' && {
        [labelMoney('Spend at risk', currency)]: formatMoney(score.spend_at_risk),
        Why: score.reasons[0] ?? '',
      }),
    })),
  );
}
