import { type Command, Option } from 'commander';
import { count, money, percent, plural } from '../../base/format.ts';
import { table } from '../../base/text-table.ts';
import { action, dayOption, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { print, progress, warn, write } from '../../platform/cli/output.ts';
import type { Kind } from '../../registry/store.ts';
import type { Indicator } from '../features/indicators.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { withKindOptions } from '../training/commands.ts';
import type { DayRange } from './jobs.ts';
import type { NamedScore } from './store.ts';

export const BY_RULE =
  'Ranked by a rule, not a model, so there is no probability: the spend that would be lost if the last 3 days were the new pace.';

export const nobodyEligible = ({ level, epsilon, window }: ChurnSettings): string =>
  `No ${level} spent more than ${epsilon} in the last ${plural(window, 'day')}, so there is none to score.`;

const NAME_WIDTH = 40;

/** Campaign names often differ only at one end, so a long one loses its middle. */
function shorten(name: string): string {
  const letters = [...name];
  if (letters.length <= NAME_WIDTH) return name;
  return `${letters.slice(0, NAME_WIDTH / 2).join('')}…${letters.slice(1 - NAME_WIDTH / 2).join('')}`;
}

/** A column that would say nothing is left out. */
export function scoreTable(scores: NamedScore[]): string {
  const varies = (field: keyof NamedScore): boolean => scores.some((score) => score[field] !== scores[0][field]);
  const [hasDays, hasSources, hasOwners] = [varies('as_of'), varies('source'), scores.some(({ owner }) => owner)];
  const hasAdvertisers =
    scores.some(({ unit_id, advertiser_id }) => unit_id !== advertiser_id) && varies('advertiser_id');
  return table(
    scores.map((score) => ({
      ...(hasDays && { Day: score.as_of }),
      ...(hasSources && { Source: score.source }),
      ...(score.level === 'unit' && { Unit: shorten(score.unit_name || score.unit_id) }),
      ...((hasAdvertisers || score.level !== 'unit') && {
        Advertiser: shorten(score.advertiser_name || score.advertiser_id),
      }),
      ...(hasOwners && { Owner: shorten(score.owner ?? '') }),
      ...(score.churn_risk !== null && { Risk: percent(score.churn_risk) }),
      ...(score.probability !== null && { Chance: percent(score.probability) }),
      Spent: money(score.window_cost),
      ...(score.task === 'churn' && { 'Spend at risk': money(score.spend_at_risk), Why: score.reasons[0] ?? '' }),
    })),
  );
}

type Batches = AsyncIterable<NamedScore[]>;

async function writeCsv(batches: Batches): Promise<void> {
  const { csvLine, SPREADSHEET_START } = await import('../../base/spreadsheet.ts');
  const { INDICATORS } = await import('../features/indicators.ts');
  const { scoreSchema } = await import('../../../schemas/generated.ts');
  const fields = [...scoreSchema.fields.map(({ name }) => name), 'unit_name', 'advertiser_name', 'owner'].filter(
    (name) => name !== 'intent',
  ) as Exclude<keyof NamedScore, 'intent'>[];
  const line = (score: NamedScore): string =>
    csvLine([
      ...fields.map((name) => (name === 'reasons' ? score.reasons.join(' | ') : score[name])),
      ...INDICATORS.map((name: Indicator) => score.intent[name]),
    ]);
  await write(SPREADSHEET_START + csvLine([...fields, ...INDICATORS.map((name) => `intent_${name}`)]));
  for await (const scores of batches) await write(scores.map(line).join(''));
}

async function writeJsonLines(batches: Batches): Promise<void> {
  for await (const scores of batches) await write(scores.map((score) => `${JSON.stringify(score)}\n`).join(''));
}

async function writeJson(batches: Batches): Promise<void> {
  let separator = '';
  await write('[');
  for await (const scores of batches) {
    await write(separator + JSON.stringify(scores).slice(1, -1));
    separator = ',';
  }
  await write(']\n');
}

async function writeTable(batches: Batches): Promise<void> {
  const scores: NamedScore[] = [];
  for await (const batch of batches) for (const score of batch) scores.push(score);
  if (scores.length) await print(scoreTable(scores));
}

const WRITERS = { table: writeTable, csv: writeCsv, jsonl: writeJsonLines, json: writeJson };
const TABLE_ROWS = 50;

interface Options extends DayRange, Partial<Kind> {
  format: keyof typeof WRITERS;
  limit?: number;
}

async function score({ options, ports }: Invocation<Options>): Promise<undefined> {
  const { daysToScore, scoreList } = await import('./jobs.ts');
  const { findModel, scorerInUse } = await import('../../registry/jobs.ts');
  const { scoreTotals, streamScores } = await import('./store.ts');
  const opened = await ports();
  const lists = await daysToScore(opened, options);
  const scorer = await scorerInUse(opened, options);
  const format = options.json ? 'json' : options.format;
  const limit = options.limit ?? (format === 'table' ? TABLE_ROWS : undefined);

  let [shown, scored] = [0, 0];
  async function* batches(): Batches {
    for (const list of lists) {
      const scorings = await scoreList(opened, list, scorer, progress);
      if (limit) scored += (await scoreTotals(opened.store, scorings)).scored;
      for await (const scores of streamScores(opened.store, scorings, 'riskiest', limit)) {
        shown += scores.length;
        yield scores;
      }
    }
  }
  await WRITERS[format](batches());

  if (shown === 0) warn(nobodyEligible(scorer.settings));
  if (shown < scored)
    warn(`These are the first ${count(shown)} of ${count(scored)}. For more: --limit N, or --format csv.`);
  if (!scorer.model) return void warn(BY_RULE);
  const { id, weak, last_day } = await findModel(opened, scorer.id);
  if (weak) warn(`Model ${id} is weak. Take its figures as rough.`);
  if (options.asOf !== undefined && options.asOf < scorer.model.trainedThrough) {
    warn(`Model ${id} learned from the days up to ${last_day}, so its scores of earlier days have hindsight.`);
  }
}

export function addScore(program: Command): void {
  withKindOptions(program.command('score'))
    .description('score every eligible unit at the end of a day, riskiest first')
    .option('--as-of <day>', "the day (default: each source's last closed day)", dayOption)
    .option('--through <day>', 'score each day from --as-of to this one', dayOption)
    .addOption(
      new Option('--format <format>', 'how to print the scores').choices(['table', 'csv', 'jsonl']).default('table'),
    )
    .option(
      '--limit <n>',
      `the most to print for a day (default: ${TABLE_ROWS} in a table, else all)`,
      integerOption(1),
    )
    .action(action(score));
}
