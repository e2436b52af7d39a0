/** The commands `import`, `imports` and `undo`. */
import { type Command, Option } from 'commander';
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { formatCount, formatMoney, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { commandAction, dayOption, type Invocation } from '../../platform/cli/command.ts';
import { progress, warn } from '../../platform/cli/output.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ImportedFile, ImportOptions, ImportResult } from './jobs.ts';
import type { Import } from './record.ts';
import type { ImportKind } from './store.ts';

/** The kinds are loaded only when a command runs, so that --help stays quick. */
export type LoadImportKinds = () => Promise<ImportKind[]>;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Adds the options that `import` and `run` share. Most of them settle something that a file can leave ambiguous. */
export function withImportOptions(command: Command): Command {
  return command
    .option('--map <field=column>', 'the column of a field; A+B joins two into an id (repeatable)', collect)
    .option('--source <name>', 'the account or feed that the rows belong to')
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2026').choices(['dmy', 'mdy', 'ymd']))
    .addOption(new Option('--decimal <mark>', 'how to read 1,234').choices(['point', 'comma']))
    .option('--currency <code>', 'take only the rows in this currency')
    .option('--date <day>', 'the day of a file that has no day column', (text) => formatDay(dayOption(text)))
    .option('--daily', 'each row is one day, though the dates look weekly or monthly')
    .option('--sheet <name>', 'the sheet of a workbook')
    .option('--encoding <name>', 'the encoding of the text, such as windows-1252');
}

const MAX_WARNED_INCIDENTS = 3;

/** Warns of the latest incidents that lie in the imported days, or in the gap just before them. */
async function warnOfIncidents(context: Context, { files }: ImportResult): Promise<void> {
  const reportFiles = files.filter(({ kind, dry_run, first_day }) => kind === 'reports' && !dry_run && first_day);
  if (reportFiles.length === 0) return;
  const { listIncidents } = await import('../feeds/jobs.ts');
  const incidents = (await listIncidents(context)).filter(({ source, first, last }) =>
    reportFiles.some(
      (file) =>
        (file.source === source || file.columns.source) &&
        formatDay(first) <= (file.last_day ?? '') &&
        formatDay(last + 1) >= (file.first_day ?? ''),
    ),
  );
  for (const { message } of incidents.slice(-MAX_WARNED_INCIDENTS)) warn(`warning: ${message}`);
  const more = incidents.length - MAX_WARNED_INCIDENTS;
  if (more > 0)
    warn(`warning: Earlier days have ${pluralize(more, 'more incident')}. \`adkeep holds\` lists what is held.`);
}

/** Imports the files that the arguments name, and prints what went wrong. A rejected row makes the exit status 1. */
export async function runImport(
  { args, options, context }: Invocation<ImportOptions>,
  loadImportKinds: LoadImportKinds,
): Promise<ImportResult> {
  const [{ importFiles }, kinds] = await Promise.all([import('./jobs.ts'), loadImportKinds()]);
  const result = await importFiles(await context(), args, { ...options, progress }, kinds);
  for (const { path, errors, rejected, warnings } of result.files) {
    for (const { line, reason } of errors) warn(`${path}, line ${line}: ${reason}`);
    if (rejected > errors.length) warn(`${path}: ${pluralize(rejected - errors.length, 'more row')} rejected`);
    for (const warning of warnings) warn(`warning: ${path}: ${warning}`);
    if (rejected > 0) process.exitCode = 1;
  }
  await warnOfIncidents(await context(), result);
  return result;
}

function renderFile(file: ImportedFile): string {
  const columns = Object.entries(file.columns).map(([field, names]) => [field, names.join('" + "')]);
  const units = file.units === null ? 'over 200,000 units' : pluralize(file.units ?? 0, 'unit');
  const cost = `, total cost ${formatMoney(file.cost)} ${file.currency ?? ''}`;
  const outcome = file.dry_run
    ? 'nothing stored (dry run)'
    : `${formatCount(file.stored)} stored, ${formatCount(file.duplicate)} duplicate`;
  const lines = [
    `${pluralize(file.read, 'row')} read: ${outcome}, ${formatCount(file.rejected)} rejected`,
    file.first_day && `${units}, ${file.first_day} to ${file.last_day}${file.cost === null ? '' : cost.trimEnd()}`,
    `columns: ${columns.map(([field, name]) => (field === name ? field : `${field} = "${name}"`)).join(', ')}`,
    ...file.skipped.map(({ line, reason, text }) => `skipped line ${line} (${reason}): ${text.replace(/\s+/g, ' ')}`),
    ...(file.replaced ?? []).map(
      ({ path, rows }) => `replaced ${pluralize(rows, 'report')} from ${path ?? 'the stream'}`,
    ),
    file.id && file.stored > 0 && `to take it back: adkeep undo ${file.id}`,
  ];
  const hasOneSource = (file.kind === 'reports' || file.kind === 'actions') && !file.columns.source;
  const source = hasOneSource ? `, source "${file.source}"` : '';
  return [`${file.path}: ${file.kind}${source} (${file.format})`, ...lines.filter(Boolean)].join('\n  ');
}

export const renderImport = ({ files }: ImportResult): string => joinParagraphs(...files.map(renderFile));

async function runList({ context }: Invocation<object>): Promise<{ imports: Import[] }> {
  const { listImports } = await import('./store.ts');
  return { imports: await listImports((await context()).store) };
}

function renderList({ imports }: { imports: Import[] }): string {
  const tableRows = imports.map(({ id, at, kind, sources, rows, path }) => ({
    Id: id,
    Time: at,
    Kind: kind,
    Source: sources.map(({ source }) => source).join(', '),
    Rows: formatCount(rows),
    File: path,
  }));
  return formatTable(tableRows) || 'Nothing has been imported.';
}

async function runUndo({ args: [id], context }: Invocation<object>, loadImportKinds: LoadImportKinds): Promise<Import> {
  if (!/^\d+$/.test(id)) throw new UserError('usage', `"${id}" is no import's id. \`adkeep imports\` lists them.`);
  const { undoImport } = await import('./publish-jobs.ts');
  return undoImport(await context(), Number(id), await loadImportKinds());
}

const renderUndo = ({ id, path }: Import): string => `Took back import ${id}, of ${path}.`;

export function addImportCommands(program: Command, loadImportKinds: LoadImportKinds): void {
  withImportOptions(program.command('import <files...>'))
    .description('store reports, actions or auction logs from CSV, xlsx, JSON Lines or Parquet')
    .option('--dry-run', 'show what was understood, and store nothing')
    .action(commandAction((call: Invocation<ImportOptions>) => runImport(call, loadImportKinds), renderImport));

  program
    .command('imports')
    .description('list the files that were imported')
    .action(commandAction(runList, renderList));

  program
    .command('undo <id>')
    .description('take back an import, by the id that `imports` lists')
    .action(commandAction((call: Invocation<object>) => runUndo(call, loadImportKinds), renderUndo));
}
