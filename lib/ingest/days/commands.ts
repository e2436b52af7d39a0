/** The commands `close`, `reopen`, `holds` and `release`. */
import type { Command } from 'commander';
import { type Day, type DayRange, formatDay, parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { formatMoney, formatMoneyIn, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { commandAction, dayOption, type Invocation } from '../../platform/cli/command.ts';
import type { HeldItem } from '../holds/jobs.ts';

interface DayOptions {
  source?: string;
  through?: Day;
  force?: boolean;
  id?: string;
}

/** Resolves the source, and turns each day that was named into a range. */
async function resolveDays({ args, options, context }: Invocation<DayOptions>) {
  if (options.through !== undefined && args.length > 1) throw new UserError('usage', '--through needs one first day.');
  const jobs = await import('./jobs.ts');
  const ranges = args.map(parseDay).map((from): DayRange => ({ from, through: options.through ?? from }));
  return { jobs, ranges, source: await jobs.resolveSource(await context(), options.source) };
}

const listDates = (ranges: DayRange[]): string[] =>
  ranges.flatMap(({ from, through }) => Array.from({ length: through + 1 - from }, (_, day) => formatDay(from + day)));

const MAX_NAMED_DAYS = 4;

const describeDates = (dates: string[]): string =>
  dates.length > MAX_NAMED_DAYS ? `${dates.length} days from ${dates[0]} to ${dates.at(-1)}` : dates.join(', ');

async function runClose(call: Invocation<DayOptions>) {
  const { jobs, ranges, source } = await resolveDays(call);
  const waiting: string[] = [];
  for (const range of ranges) {
    waiting.push(...(await jobs.closeDays(await call.context(), source, range, call.options.force)).map(formatDay));
  }
  return { source, closed: listDates(ranges).filter((date) => !waiting.includes(date)), waiting };
}

const renderClose = ({ source, closed, waiting }: Awaited<ReturnType<typeof runClose>>): string =>
  joinParagraphs(
    closed.length > 0 ? `Closed ${describeDates(closed)} in source ${source}.` : '',
    waiting.length > 0
      ? `${describeDates(waiting)} will close once there are reports. If nobody spent, add --force.`
      : '',
  );

async function runReopen(call: Invocation<DayOptions>) {
  const { jobs, ranges, source } = await resolveDays(call);
  for (const range of ranges) await jobs.reopenDays(await call.context(), source, range);
  return { source, reopened: listDates(ranges) };
}

async function runRelease(call: Invocation<DayOptions>) {
  const [{ ranges, source }, { requireRelease }] = await Promise.all([resolveDays(call), import('../holds/jobs.ts')]);
  let released = 0;
  for (const range of ranges) released += await requireRelease(await call.context(), source, range, call.options.id);
  return { source, released };
}

interface HeldList {
  currency: string | null;
  items: HeldItem[];
}

async function runHolds({ options, context }: Invocation<DayOptions>): Promise<HeldList> {
  const { listHeld } = await import('../holds/jobs.ts');
  const { loadReportingCurrency } = await import('../../platform/clickhouse/reporting-currency.ts');
  const opened = await context();
  return { currency: await loadReportingCurrency(opened.store), items: await listHeld(opened, options.source) };
}

const MAX_SHOWN_HOLDS = 40;

function renderHolds({ currency, items }: HeldList): string {
  if (items.length === 0) return 'Nothing is held.';
  const rows = items.slice(0, MAX_SHOWN_HOLDS).map((item) => ({
    Source: item.source,
    From: item.first_day,
    To: item.last_day,
    Advertiser: item.advertiser_id,
    Held: item.unit_id
      ? `${item.unit_id} cost ${formatMoneyIn(item.cost, currency)}, and usually ${formatMoney(item.usual_cost)}`
      : 'missing along with many others',
  }));
  const more = items.length > rows.length ? `These are the newest of ${items.length}. --json lists them all. ` : '';
  return joinParagraphs(formatTable(rows), `${more}Send the right reports or, if these are right: adkeep release DAY`);
}

function withDays(command: Command): Command {
  return command
    .argument('<days...>', 'as YYYY-MM-DD', (text, earlier: Day[] = []) => [...earlier, dayOption(text)])
    .option('--through <day>', 'the last day of a range', dayOption)
    .option('--source <name>', 'needed when the store has several');
}

export function addDayCommands(program: Command): void {
  withDays(program.command('close'))
    .description("give your word that these days' reports are all in, so that an open day or a hole is scored")
    .option('--force', 'close days beyond the last report too, and release what the days hold')
    .action(commandAction(runClose, renderClose));

  withDays(program.command('reopen'))
    .description('open days again, and withdraw the scores, alerts and models that were made from them')
    .action(
      commandAction(runReopen, ({ source, reopened }) => `Reopened ${describeDates(reopened)} in source ${source}.`),
    );

  program
    .command('holds')
    .description('list the advertisers and values that are held because they look missing or absurd')
    .option('--source <name>', 'list only this source')
    .action(commandAction(runHolds, renderHolds));

  withDays(program.command('release'))
    .description('take the data that is held on these days as right')
    .option('--id <id>', 'release only this unit or advertiser')
    .action(
      commandAction(
        runRelease,
        ({ source, released }) => `Released ${pluralize(released, 'hold')} in source ${source}.`,
      ),
    );
}
