/** Encodes scores as rows of their table. It needs no connection, so worker threads can do it. */
import { type Score, scoreSchema } from '../../../schemas/generated.ts';
import {
  double,
  type EncodedRows,
  long,
  nullable,
  type Output,
  rowEncoder,
  schemaWriters,
} from '../../platform/clickhouse/row-binary.ts';

const optionalDouble = nullable(double);
const encode = rowEncoder<Score>({
  ...schemaWriters(scoreSchema),
  churn_risk: optionalDouble,
  probability: optionalDouble,
  satisfaction: optionalDouble,
  run: long,
});

/** What all the scores of one run have in common. */
export interface RunStamp {
  run: number;
  hindsight: boolean;
}

export const encodeScores = (scores: Score[], { run, hindsight }: RunStamp, output?: Output): EncodedRows =>
  encode(scores, { run: () => run, hindsight: () => hindsight }, output);
