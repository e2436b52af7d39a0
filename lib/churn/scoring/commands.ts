/** `adkeep score`, which scores days and streams the result as a table, CSV or JSON. */
import { type Command, Option } from 'commander';
import { formatCount } from '../../base/format.ts';
import { commandAction, dayOption, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { print, progress, warn, write } from '../../platform/cli/output.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ChurnCard, ChurnTarget } from '../training/card.ts';
import { withTargetOptions } from '../training/commands.ts';
import { describeNoneEligible, RULE_NOTICE, renderScoreTable } from './describe.ts';
import type { Scorer } from './scorer.ts';
import type { DayRequest } from './select-days.ts';
import type { NamedScore } from './store.ts';

type ScoreStream = AsyncIterable<NamedScore[]>;

async function writeCsv(stream: ScoreStream, currency: string | null): Promise<void> {
  const { formatCsvLine, BYTE_ORDER_MARK } = await import('../../base/spreadsheet.ts');
  const { INDICATORS } = await import('../features/indicators.ts');
  const { scoreSchema } = await import('../../../schemas/generated.ts');
  const fields = [...scoreSchema.fields.map(({ name }) => name), 'unit_name', 'advertiser_name', 'owner'].filter(
    (name) => name !== 'intent',
  ) as Exclude<keyof NamedScore, 'intent'>[];
  const formatScore = (score: NamedScore): string =>
    formatCsvLine([
      ...fields.map((name) => (name === 'reasons' ? score.reasons.join(' | ') : score[name])),
      ...INDICATORS.map((name) => score.intent[name]),
      currency,
    ]);
  await write(BYTE_ORDER_MARK + formatCsvLine([...fields, ...INDICATORS.map((name) => `intent_${name}`), 'currency']));
  for await (const scores of stream) await write(scores.map(formatScore).join(''));
}

async function writeJsonLines(stream: ScoreStream): Promise<void> {
  for await (const scores of stream) await write(scores.map((score) => `${JSON.stringify(score)}\n`).join(''));
}

/** Writes one JSON array, without holding all of it in memory. */
async function writeJson(stream: ScoreStream): Promise<void> {
  let separator = '';
  await write('[');
  for await (const scores of stream) {
    await write(separator + JSON.stringify(scores).slice(1, -1));
    separator = ',';
  }
  await write(']\n');
}

async function writeTable(stream: ScoreStream, currency: string | null): Promise<void> {
  const pages: NamedScore[][] = [];
  for await (const scores of stream) pages.push(scores);
  if (pages.length > 0) await print(renderScoreTable(pages.flat(), currency));
}

const WRITERS = { table: writeTable, csv: writeCsv, jsonl: writeJsonLines, json: writeJson };
const DEFAULT_TABLE_ROWS = 50;

interface ScoreOptions extends DayRequest, Partial<ChurnTarget> {
  format: keyof typeof WRITERS;
  limit?: number;
}

/** Warns of anything that makes these scores less trustworthy than they look. */
async function warnAboutScorer(context: Context, { id, model }: Scorer, { asOf }: DayRequest): Promise<void> {
  if (!model) return void warn(RULE_NOTICE);
  const { findModel } = await import('../../registry/jobs.ts');
  const { weak, last_day } = await findModel<ChurnCard>(context, id);
  if (weak) warn(`Model ${id} is weak. Take its figures as rough.`);
  if (asOf !== undefined && asOf < model.trainedThrough) {
    warn(`Model ${id} learned from the days up to ${last_day}, so its scores of earlier days have hindsight.`);
  }
}

async function runScore({ options, context: openContext }: Invocation<ScoreOptions>): Promise<undefined> {
  const { resolveScoringDays, scoreSourceDays } = await import('./jobs.ts');
  const { loadActiveScorer } = await import('./scorer-store.ts');
  const { loadScoreTotals, streamScores } = await import('./store.ts');
  const { loadReportingCurrency } = await import('../../platform/clickhouse/reporting-currency.ts');
  const context = await openContext();
  const days = await resolveScoringDays(context, options);
  const scorer = await loadActiveScorer(context, options);
  const format = options.json ? 'json' : options.format;
  const limit = options.limit ?? (format === 'table' ? DEFAULT_TABLE_ROWS : undefined);

  let shown = 0;
  let scored = 0;
  async function* scoreEachDay(): ScoreStream {
    for (const sourceDays of days) {
      const runs = await scoreSourceDays(context, sourceDays, scorer, progress);
      if (limit) scored += (await loadScoreTotals(context.store, runs)).scored;
      for await (const scores of streamScores(context.store, runs, 'riskiest', limit)) {
        shown += scores.length;
        yield scores;
      }
    }
  }
  await WRITERS[format](scoreEachDay(), await loadReportingCurrency(context.store));

  if (shown === 0) warn(describeNoneEligible(scorer.settings));
  if (shown < scored) {
    warn(`These are the first ${formatCount(shown)} of ${formatCount(scored)}. For more: --limit N, or --format csv.`);
  }
  await warnAboutScorer(context, scorer, options);
}

export function addScoreCommand(program: Command): void {
  withTargetOptions(program.command('score'))
    .description('score every eligible unit at the end of a day, riskiest first')
    .option('--as-of <day>', "the day (default: each source's last closed day)", dayOption)
    .option('--through <day>', 'score each day from --as-of to this one', dayOption)
    .addOption(
      new Option('--format <format>', 'how to print the scores').choices(['table', 'csv', 'jsonl']).default('table'),
    )
    .option(
      '--limit <n>',
      `the most to print for a day (default: ${DEFAULT_TABLE_ROWS} in a table, else all)`,
      integerOption(1),
    )
    .action(commandAction(runScore));
}
