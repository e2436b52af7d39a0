/** Reads a file of candidate tags. A ranking needs all of them, so one bad row makes the whole file fail. */
import { type CandidateTag, candidateTagSchema } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { detectDecimalMark, parseAmount } from '../../ingest/files/cells/numbers.ts';
import { fileError } from '../../ingest/files/errors.ts';
import { openTable } from '../../ingest/files/formats/open.ts';
import type { FileTable } from '../../ingest/files/formats/table.ts';
import type { Getter } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import { MAX_TAGS } from './recommend.ts';

const FIELDS = candidateTagSchema.fields.map(({ name }) => name);
const normaliseColumn = (column: unknown): string => String(column).trim().toLowerCase();

function buildGetters({ columns, cellGetter, sample }: FileTable): Record<string, Getter> {
  const missing = FIELDS.filter((field) => !columns.map(normaliseColumn).includes(field));
  if (missing.length > 0)
    throw new UserError('invalid', `it needs the columns ${FIELDS.join(', ')}, and lacks ${missing.join(', ')}`);
  const [tag, ...rates] = FIELDS.map((field) => cellGetter(columns.map(normaliseColumn).indexOf(field)));
  const mark =
    sample.flatMap(({ value }) => rates.map((get) => detectDecimalMark(get(value)))).find(Boolean) ?? 'point';
  // A rate may be a percentage. A cell that is no number is passed on, so that the reader can name it in its error.
  const parseRate = (cell: unknown): unknown => {
    const number = typeof cell === 'string' ? parseAmount(cell.replace('%', ''))[mark] : undefined;
    return number === undefined ? cell : number / (String(cell).includes('%') ? 100 : 1);
  };
  return {
    tag,
    ...Object.fromEntries(rates.map((get, index) => [FIELDS[index + 1], (row: never) => parseRate(get(row))])),
  };
}

export async function readTags(path: string): Promise<CandidateTag[]> {
  const tags: CandidateTag[] = [];
  let location = path;
  try {
    const table = await openTable(path, {
      scoreHeader: (cells) => cells.filter((cell) => FIELDS.includes(normaliseColumn(cell))).length,
    });
    const read = recordReader<CandidateTag>(candidateTagSchema, { getters: buildGetters(table) });
    for await (const rows of table.rows()) {
      for (const { line, value, fault } of rows) {
        location = `${path}, line ${line}`;
        if (fault) throw new UserError('invalid', fault);
        if (tags.push(read(value)) > MAX_TAGS) throw new UserError('too-large', `the limit is ${MAX_TAGS} tags`);
      }
    }
    if (tags.length === 0) throw new UserError('invalid', 'it has no rows of tags');
  } catch (error) {
    throw fileError(location, error);
  }
  return tags;
}
