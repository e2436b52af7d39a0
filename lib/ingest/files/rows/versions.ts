/** Finds the rows of a file that a newer version replaces, as when a pipeline appends each extraction to one table. */
import { snakeCase } from 'es-toolkit';
import { MINUTE_MS } from '../../../base/day.ts';
import { UserError } from '../../../base/errors.ts';
import { memoizeLast } from '../../../base/memoize.ts';
import { getTimeZone } from '../../../base/time-zone.ts';
import { readInstant, readNumber } from '../../../records/values.ts';
import type { CellReader } from '../cells/getters.ts';
import type { Layout } from '../columns/layout.ts';
import type { FileTable } from '../formats/table.ts';

/** Airbyte stamps each record as it is read, so the rows of one extraction differ by up to some minutes. */
const EXTRACTION_MS = 10 * MINUTE_MS;
const PIPELINE_COLUMN = /^[_ ]?(airbyte|fivetran|sdc)(?![_ ]?data\.)/i;
/** The last words of the columns that say what a row is about. Names and settings are left out, since they change. */
const DIMENSION =
  /(^|_)(id|hour|device(_type|_os)?|age|gender|country|region|placement|platform(_position)?|network(_type)?|keyword|query|search_term)$/;

function guessKeyColumns({ columns }: FileTable, { fields, parts }: Layout): number[] {
  const dimensions = [...columns.keys()].filter(
    (column) => DIMENSION.test(snakeCase(columns[column])) && !PIPELINE_COLUMN.test(columns[column]),
  );
  const { date = [], unit_id = [], source = [], segment = [] } = fields;
  return [...date, ...unit_id, ...source, ...segment, ...parts, ...dimensions];
}

const isLabel = (cell: unknown): boolean => typeof cell === 'string' && /^\s*\p{L}/u.test(cell);

/**
 * Reads the file once, and returns the test for a row's value. Where the key is guessed, rows that share it but come
 * from one extraction and differ in their text are parts of a breakdown that we do not know, so all of them are kept.
 */
export async function findOutdatedRows(
  table: FileTable,
  layout: Layout,
  { column: versionColumn, key }: NonNullable<Layout['versions']>,
  readDate: CellReader,
): Promise<(value: unknown) => boolean> {
  const keyGetters = (key ?? guessKeyColumns(table, layout)).map(table.cellGetter);
  const labelGetters = [...table.columns.keys()]
    .filter((column) => !key && column !== versionColumn && !PIPELINE_COLUMN.test(table.columns[column]))
    .map(table.cellGetter);
  const getVersion = table.cellGetter(versionColumn);
  const readVersion = memoizeLast((cell: unknown) => {
    const instant = readInstant(readDate(cell), getTimeZone('UTC'));
    const version = instant ?? readNumber(cell);
    return version === undefined ? undefined : { version, slack: instant && !key ? EXTRACTION_MS : 0 };
  });

  function listKeys(value: unknown): [string, string] {
    const cells = keyGetters.map((get) => get(value));
    const labels = labelGetters.map((get) => get(value)).filter(isLabel);
    return [cells.join('\0'), [...cells, '', ...labels].join('\0')];
  }

  const newest = new Map<string, number>();
  for await (const rows of table.rows()) {
    for (const { value, fault } of rows) {
      const version = fault ? undefined : readVersion(getVersion(value))?.version;
      if (version === undefined) continue;
      for (const rowKey of listKeys(value)) newest.set(rowKey, Math.max(version, newest.get(rowKey) ?? version));
    }
  }
  return (value) => {
    const stamp = readVersion(getVersion(value));
    if (!stamp) {
      throw new UserError(
        'invalid',
        `${table.columns[versionColumn]}: "${getVersion(value)}" is not a time or a number`,
      );
    }
    const [newestOfKey = 0, newestOfLabels = 0] = listKeys(value).map((rowKey) => newest.get(rowKey));
    return stamp.version < newestOfKey - stamp.slack || stamp.version < newestOfLabels;
  };
}
