/** A file of candidate tags. It is small and a ranking needs all of it, so one bad row refuses the whole. */
import { type CandidateTag, candidateTagSchema } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { amountOf, markOf } from '../../ingest/files/numbers.ts';
import { fileError, openTable } from '../../ingest/files/open.ts';
import type { Table } from '../../ingest/files/table.ts';
import type { Getter } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import { MOST_TAGS } from './recommend.ts';

const FIELDS = candidateTagSchema.fields.map(({ name }) => name);
const fieldOf = (column: unknown): string => String(column).trim().toLowerCase();

function gettersOf({ columns, cellOf, sample }: Table): Record<string, Getter> {
  const missing = FIELDS.filter((field) => !columns.map(fieldOf).includes(field));
  if (missing.length > 0)
    throw new UserError('invalid', `it needs the columns ${FIELDS.join(', ')}, and lacks ${missing.join(', ')}`);
  const [tag, ...rates] = FIELDS.map((field) => cellOf(columns.map(fieldOf).indexOf(field)));
  const mark = sample.flatMap(({ value }) => rates.map((get) => markOf(get(value)))).find(Boolean) ?? 'point';
  const spelled = (cell: unknown): unknown => {
    const number = typeof cell === 'string' ? amountOf(cell.replace('%', ''))[mark] : undefined;
    return number === undefined ? cell : number / (String(cell).includes('%') ? 100 : 1);
  };
  return {
    tag,
    ...Object.fromEntries(rates.map((get, index) => [FIELDS[index + 1], (row: never) => spelled(get(row))])),
  };
}

export async function readTags(path: string): Promise<CandidateTag[]> {
  const tags: CandidateTag[] = [];
  let place = path;
  try {
    const table = await openTable(path, {
      scoreOf: (cells) => cells.filter((cell) => FIELDS.includes(fieldOf(cell))).length,
    });
    const read = recordReader<CandidateTag>(candidateTagSchema, { getters: gettersOf(table) });
    for await (const rows of table.rows()) {
      for (const { line, value, fault } of rows) {
        place = `${path}, line ${line}`;
        if (fault) throw new UserError('invalid', fault);
        if (tags.push(read(value)) > MOST_TAGS) throw new UserError('too-large', `the limit is ${MOST_TAGS} tags`);
      }
    }
    if (tags.length === 0) throw new UserError('invalid', 'it has no rows of tags');
  } catch (error) {
    throw fileError(place, error);
  }
  return tags;
}
