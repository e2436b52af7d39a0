/** The draw that assigns the subjects of an experiment to its arms. */
import { createHmac } from 'node:crypto';
import type { Day } from '../day.ts';

/**
 * Returns a uniform number in [0, 1). It is deterministic, but cannot be predicted without the salt. It includes the day
 * because a first treatment affects who is chosen a second time, so arms that were fixed for life would stop being
 * comparable.
 */
export const drawLot = (salt: string, id: string, day: Day): number =>
  createHmac('sha256', salt).update(`${day}:${id}`).digest().readUInt32BE() / 2 ** 32;
