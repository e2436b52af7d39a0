/** Encodes scores as rows of their table. It needs no connection, so worker threads can do it. */
import { type Score, scoreSchema } from '../../../schemas/generated.ts';
import { createNativeBlock, type NativeBlock } from '../../platform/clickhouse/native-encoder.ts';
import { long, schemaWriters } from '../../platform/clickhouse/row-binary.ts';

export const createScoreBlock = (): NativeBlock<Score> =>
  createNativeBlock({
    ...schemaWriters(scoreSchema),
    churn_risk: 'optionalNumber',
    probability: 'optionalNumber',
    satisfaction: 'optionalNumber',
    intent: 'numberMap',
    reasons: 'textList',
    run: long,
  });

/** What all the scores of one run have in common. */
export interface RunStamp {
  run: number;
  hindsight: boolean;
}

export const appendScores = (block: NativeBlock<Score>, scores: Score[], { run, hindsight }: RunStamp): void =>
  block.append(scores, { run: () => run, hindsight: () => hindsight });
