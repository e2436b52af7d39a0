import { type Command, Option } from 'commander';
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { count, money, plural } from '../../base/format.ts';
import { paragraphs, table } from '../../base/text-table.ts';
import { action, dayOption, type Invocation } from '../../platform/cli/command.ts';
import { progress, warn } from '../../platform/cli/output.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { ImportedFile, ImportOptions, ImportResult } from './jobs.ts';
import type { Import } from './store.ts';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The options that `run` shares. Each but the first two settles one thing that a file can leave in doubt. */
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

/** Those in the imported days, or in the gap just before them. */
async function warnOfOutages({ store }: Ports, { files }: ImportResult): Promise<void> {
  const { outages } = await import('../days/store.ts');
  const dated = files.filter(({ kind, dry_run, first_day }) => kind === 'reports' && !dry_run && first_day);
  for (const { source, first, last } of dated.length ? await outages(store) : []) {
    const isNear = dated.some(
      (file) => formatDay(first) <= (file.last_day ?? '') && formatDay(last + 1) >= (file.first_day ?? ''),
    );
    if (!isNear) continue;
    const days = first === last ? `on ${formatDay(first)}` : `from ${formatDay(first)} to ${formatDay(last)}`;
    const effect = 'That is taken for an outage, and gives no score or label';
    const remedy = `If nothing is missing: adkeep close ${formatDay(first)}${first === last ? '' : ' (and each later day)'}`;
    warn(`warning: most advertisers of source "${source}" are missing ${days}. ${effect}. ${remedy}`);
  }
}

export async function runImport({ args, options, ports }: Invocation<ImportOptions>): Promise<ImportResult> {
  const { importFiles } = await import('./jobs.ts');
  const result = await importFiles(await ports(), args, { ...options, progress });
  for (const { path, errors, rejected, warnings } of result.files) {
    for (const { line, reason } of errors) warn(`${path}, line ${line}: ${reason}`);
    if (rejected > errors.length) warn(`${path}: ${plural(rejected - errors.length, 'more row')} rejected`);
    for (const warning of warnings) warn(`warning: ${path}: ${warning}`);
    if (rejected > 0) process.exitCode = 1;
  }
  await warnOfOutages(await ports(), result);
  return result;
}

function renderFile(file: ImportedFile): string {
  const columns = Object.entries(file.columns).map(([field, names]) => [field, names.join('" + "')]);
  const units = file.units === null ? 'over 200,000 units' : plural(file.units ?? 0, 'unit');
  const cost = `, total cost ${money(file.cost)} ${file.currency ?? ''}`;
  const outcome = file.dry_run
    ? 'nothing stored (dry run)'
    : `${count(file.stored)} stored, ${count(file.duplicate)} duplicate`;
  const lines = [
    `${plural(file.read, 'row')} read: ${outcome}, ${count(file.rejected)} rejected`,
    file.first_day && `${units}, ${file.first_day} to ${file.last_day}${file.cost === null ? '' : cost.trimEnd()}`,
    `columns: ${columns.map(([field, name]) => (field === name ? field : `${field} = "${name}"`)).join(', ')}`,
    ...file.skipped.map(({ line, reason, text }) => `skipped line ${line} (${reason}): ${text.replace(/\s+/g, ' ')}`),
    file.id && file.stored > 0 && `to take it back: adkeep undo ${file.id}`,
  ];
  const source = file.kind === 'auctions' || file.columns.source ? '' : `, source "${file.source}"`;
  return [`${file.path}: ${file.kind}${source} (${file.format})`, ...lines.filter(Boolean)].join('\n  ');
}

export const renderImport = ({ files }: ImportResult): string => paragraphs(...files.map(renderFile));

async function listImports({ ports }: Invocation<object>): Promise<{ imports: Import[] }> {
  return { imports: await (await import('./store.ts')).listImports((await ports()).store) };
}

function renderList({ imports }: { imports: Import[] }): string {
  const rows = imports.map(({ id, at, kind, sources, rows, path }) => {
    const Source = sources.map(({ source }) => source).join(', ');
    return { Id: id, Time: at, Kind: kind, Source, Rows: count(rows), File: path };
  });
  return table(rows) || 'Nothing has been imported.';
}

async function undo({ args: [id], ports }: Invocation<object>): Promise<Import> {
  if (!/^\d+$/.test(id)) throw new UserError('usage', `"${id}" is no import's id. \`adkeep imports\` lists them.`);
  return (await import('./publish-jobs.ts')).undoImport(await ports(), Number(id));
}

export function addImport(program: Command): void {
  withImportOptions(program.command('import <files...>'))
    .description('store reports, actions or auction logs from CSV, xlsx, JSON Lines or Parquet')
    .option('--dry-run', 'show what was understood, and store nothing')
    .action(action(runImport, renderImport));

  program.command('imports').description('list the files that were imported').action(action(listImports, renderList));

  program
    .command('undo <id>')
    .description('take back an import, by the id that `imports` lists')
    .action(action(undo, ({ id, path }) => `Took back import ${id}, of ${path}.`));
}
