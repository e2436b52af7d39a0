/** Scores as rows of their table. It knows no engine, so workers can use it. */
import { type Score, scoreSchema } from '../../../schemas/generated.ts';
import {
  columnsOf,
  double,
  type EncodedRows,
  long,
  nullable,
  rowEncoder,
} from '../../platform/clickhouse/row-binary.ts';

const optional = nullable(double);
const encode = rowEncoder<Score>({
  ...columnsOf(scoreSchema),
  churn_risk: optional,
  probability: optional,
  satisfaction: optional,
  run: long,
});

export const encodeScores = (scores: Score[], run: number): EncodedRows => encode(scores, { run: () => run });
