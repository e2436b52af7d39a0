/** Every kind of record that users send, by HTTP or by Kafka. */
import { auctionInputs } from '../lib/auction/jobs.ts';
import { callInputs } from '../lib/calls/jobs.ts';
import { couponInputs } from '../lib/coupons/jobs.ts';
import { ingestInputs } from '../lib/ingest/jobs.ts';
import type { Input } from '../lib/platform/inputs/input.ts';

export const inputs: Input[] = [...ingestInputs, ...callInputs, ...couponInputs, ...auctionInputs];
