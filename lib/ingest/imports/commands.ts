/** The commands `import`, `imports`, `mappings` and `undo`. */

import { type Command, Option } from 'commander';
import { kebabCase } from 'es-toolkit';
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { formatCount, formatMoney, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { commandAction, dayOption, type Invocation } from '../../platform/cli/command.ts';
import { progress, warn } from '../../platform/cli/output.ts';
import type { Context } from '../../platform/process/context.ts';
import type { SavedMapping } from '../../records/profile.ts';
import { describeWithCommand } from '../feeds/incidents.ts';
import type { ImportedFile, ImportOptions, ImportResult } from './jobs.ts';
import type { Import } from './record.ts';
import type { ImportKind } from './store.ts';

/** The kinds are loaded only when a command runs, so that --help stays quick. */
export type LoadImportKinds = () => Promise<ImportKind[]>;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const splitList = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/** Adds the options that `import` and `run` share. Most of them settle something that a file can leave ambiguous. */
export function withImportOptions(command: Command): Command {
  return command
    .option('--map <field=column>', 'the column of a field; A+B joins two into an id (repeatable)', collect)
    .option('--translate <field:from=to>', "replace a field's value; * stands for any text (repeatable)", collect)
    .option('--divide <number>', 'divide all money, as by 1000000 for micros; or FIELD=NUMBER (repeatable)', collect)
    .option('--signals <columns>', 'columns of your own to learn from: numbers, or yes and no', splitList)
    .option('--save-mapping <name>', 'remember these options for files with the same columns')
    .option('--mapping <name>', 'use this saved mapping, or none')
    .option('--source <name>', 'the account or feed that the rows belong to')
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2026').choices(['dmy', 'mdy', 'ymd']))
    .addOption(new Option('--decimal <mark>', 'how to read 1,234').choices(['point', 'comma']))
    .option('--currency <code>', 'the currency of rows that name none; rows in another are left out')
    .option('--date <day>', 'the day of a file that has no day column', (text) => formatDay(dayOption(text)))
    .option('--daily', 'each row is one day, though the dates look weekly or monthly')
    .addOption(
      new Option('--overlap <choice>', 'keep or replace stored costs that the file would lower').choices([
        'keep',
        'replace',
      ]),
    )
    .option('--version-column <column>', "the time or number that tells a row's newest version")
    .option('--row-key <columns>', 'the columns that the versions of a row share', splitList)
    .option('--sheet <name>', 'the sheet of a workbook, or the file in a zip archive')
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
  for (const incident of incidents.slice(-MAX_WARNED_INCIDENTS)) warn(`warning: ${describeWithCommand(incident)}`);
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

function describeCost({ cost, currency, costs }: ImportedFile): string {
  const amounts = costs ? Object.entries(costs) : [[currency ?? '', cost] as const];
  const parts = amounts
    .filter(([, amount]) => amount !== null)
    .map(([code, amount]) => `${formatMoney(amount)} ${code}`.trim());
  return parts.length > 0 ? `, total cost ${parts.join(' and ')}` : '';
}

function renderFile(file: ImportedFile): string {
  const columns = Object.entries(file.columns)
    .filter(([, names]) => names.length > 0)
    .map(([field, names]) => [field, names.join('" + "')]);
  const units = file.units === null ? 'over 200,000 units' : pluralize(file.units ?? 0, 'unit');
  const outcome = file.dry_run
    ? 'nothing stored (dry run)'
    : `${formatCount(file.stored)} stored, ${formatCount(file.duplicate)} duplicate`;
  const lines = [
    `${pluralize(file.read, 'row')} read: ${outcome}, ${formatCount(file.rejected)} rejected`,
    file.first_day && `${units}, ${file.first_day} to ${file.last_day}${describeCost(file)}`,
    file.covers_through && `its title runs to ${file.covers_through}, so nothing was spent after ${file.last_day}`,
    `columns: ${columns.map(([field, name]) => (field === name ? field : `${field} = "${name}"`)).join(', ')}`,
    file.unread_columns.length > 0 && `not read: ${file.unread_columns.map((name) => `"${name}"`).join(', ')}`,
    file.mapping && `saved mapping: ${file.mapping}`,
    ...Object.entries(file.left_out).map(([reason, rows]) => `left out ${pluralize(rows, 'row')} (${reason})`),
    ...file.skipped.map(({ line, reason, text }) => `skipped line ${line} (${reason}): ${text.replace(/\s+/g, ' ')}`),
    ...(file.replaced ?? []).map(
      ({ path, rows }) =>
        `${file.dry_run ? 'would replace' : 'replaced'} ${pluralize(rows, 'report')} from ${path ?? 'the stream'}`,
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

async function runMappings({
  options,
  context,
}: Invocation<{ forget?: string }>): Promise<{ mappings: SavedMapping[] }> {
  const { forgetMapping, listMappings } = await import('./mapping-store.ts');
  const { store } = await context();
  if (options.forget !== undefined) await forgetMapping(store, options.forget);
  return { mappings: await listMappings(store) };
}

function renderMapping({ name, kind, columns, resolved: _, ...rules }: SavedMapping): string {
  const lines = Object.entries(rules).flatMap(([option, values]) =>
    [values].flat().map((value) => `${kebabCase(option)}: ${value}`),
  );
  return [`${name}: ${kind} with the columns ${columns.join(', ')}`, ...lines].join('\n  ');
}

const renderMappings = ({ mappings }: { mappings: SavedMapping[] }): string =>
  joinParagraphs(...mappings.map(renderMapping)) ||
  'No mapping is saved. `adkeep import --save-mapping NAME` saves one.';

export function addImportCommands(program: Command, loadImportKinds: LoadImportKinds): void {
  withImportOptions(program.command('import <files...>'))
    .description('store reports, actions, rates or auction logs from CSV, xlsx, JSON Lines or Parquet')
    .option('--dry-run', 'show what was understood, and store nothing')
    .action(commandAction((call: Invocation<ImportOptions>) => runImport(call, loadImportKinds), renderImport));

  program
    .command('imports')
    .description('list the files that were imported')
    .action(commandAction(runList, renderList));

  program
    .command('mappings')
    .description('list the saved mappings')
    .option('--forget <name>', 'delete this one')
    .action(commandAction(runMappings, renderMappings));

  program
    .command('undo <id>')
    .description('take back an import, by the id that `imports` lists')
    .action(commandAction((call: Invocation<object>) => runUndo(call, loadImportKinds), renderUndo));
}
