/** Encodes call scores as rows of their table. It needs no connection, so worker threads can do it. */
import type { Day } from '../../base/day.ts';
import {
  byte,
  double,
  type EncodedRows,
  long,
  nullable,
  rowEncoder,
  short,
  text,
} from '../../platform/clickhouse/row-binary.ts';
import type { CallScore } from './score.ts';

const encode = rowEncoder<CallScore>({
  source: text,
  as_of: short,
  run: long,
  advertiser_id: text,
  unit_id: text,
  fall_risk: nullable(double),
  loss_at_risk: double,
  priority: double,
  worth_call: byte,
  baseline: double,
  still_spending: byte,
  reasons: text,
});

export const encodeCallScores = (scores: CallScore[], of: { source: string; day: Day; run: number }): EncodedRows =>
  encode(scores, {
    source: () => of.source,
    as_of: () => of.day,
    run: () => of.run,
    reasons: ({ reasons }) => JSON.stringify(reasons),
  });
