/** Presents the call list in a terminal and in a spreadsheet. */
import { sumBy } from 'es-toolkit';
import { formatCount, formatPercent, labelMoney, pluralize } from '../../base/format.ts';
import { BYTE_ORDER_MARK, formatCsvLine } from '../../base/spreadsheet.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { shorten } from '../../churn/scoring/describe.ts';
import { formatAmount } from '../reasons/describe-reason.ts';
import { type CallList, getSubjectName, OFF_LIST_LABELS } from './call.ts';
import { describeMethod, describeOffList } from './describe-method.ts';
import type { Call } from './row.ts';

/** A probability is never rounded to 100%, which would read as certainty. */
const formatRisk = (risk: number | null): string => formatPercent(risk && Math.min(0.99, risk));

/** Each reason has a line of its own, under its row. */
function renderCallTable({ items, sources, currency }: CallList): string {
  const isAboutUnits = sources.every(({ level }) => level === 'unit');
  const hasAdvertisers = items.some(
    ({ unit_id, advertiser_id }) => unit_id && advertiser_id !== items[0].advertiser_id && advertiser_id !== unit_id,
  );
  const hasOwners = items.some(({ owner }) => owner);
  const hasRisks = items.some(({ fall_risk }) => fall_risk !== null);
  const hasOffList = items.some(({ off_list }) => off_list);
  const [heading, ...rows] = formatTable(
    items.map((call) => ({
      [isAboutUnits ? 'Unit' : 'Advertiser']: shorten(getSubjectName(call)),
      ...(isAboutUnits && hasAdvertisers && { Advertiser: shorten(call.advertiser_name ?? call.advertiser_id) }),
      ...(sources.length > 1 && { Source: call.source }),
      ...(hasOwners && { Owner: shorten(call.owner ?? '') }),
      ...(hasRisks && { 'Fall risk': formatRisk(call.fall_risk) }),
      [labelMoney('Loss at risk', currency)]: formatAmount(call.loss_at_risk),
      'Out of': formatAmount(call.baseline),
      ...(hasOffList && { 'Off the list': call.off_list ? OFF_LIST_LABELS[call.off_list] : '' }),
    })),
  ).split('\n');
  const listReasons = ({ reasons }: Call): string[] => reasons.map((reason) => `    ${reason.replace(/\s+/g, ' ')}.`);
  const firstOther = items.findIndex(({ worth_call }) => !worth_call);
  const lines = rows.flatMap((row, index) => [
    ...(index === firstOther ? ['', 'Not worth a call:'] : []),
    row,
    ...listReasons(items[index]),
  ]);
  return [heading, ...lines].join('\n');
}

export function renderCallList(list: CallList): string {
  const { sources, items } = list;
  const summaries = sources.map((part) => {
    const { source, as_of, level, scored, worth_call } = part;
    const count = `${worth_call ? formatCount(worth_call) : 'none'} of ${pluralize(scored, level)} ${worth_call > 1 ? 'are' : 'is'} worth a call`;
    return `As of ${as_of}${sources.length > 1 ? ` in ${source}` : ''}, ${count}.\n${describeMethod(part)}`;
  });
  const hidden = sumBy(sources, ({ worth_call }) => worth_call) - items.filter(({ off_list }) => !off_list).length;
  return joinParagraphs(
    ...summaries,
    describeOffList(sources),
    items.length > 0 && renderCallTable(list),
    hidden > 0 && `And ${formatCount(hidden)} more, which \`adkeep calls\` lists when it has no --limit.`,
  );
}

const CSV_COLUMNS = [
  'advertiser_id',
  'advertiser_name',
  'owner',
  'fall_risk',
  'loss_at_risk',
  'baseline',
  'reasons',
  'worth_call',
  'unit_id',
  'unit_name',
  'source',
  'as_of',
] as const;

export function renderCallCsv({ items, currency }: CallList): string {
  const lines = items.map((call) =>
    formatCsvLine([
      ...CSV_COLUMNS.map((name) => (name === 'reasons' ? call.reasons.join(' | ') : call[name])),
      currency,
      call.off_list,
    ]),
  );
  return BYTE_ORDER_MARK + formatCsvLine([...CSV_COLUMNS, 'currency', 'off_list']) + lines.join('');
}
