/** The coupons' heavy computation, which runs in a worker thread. */
import { analyzeTrials } from './trial-analysis.ts';

export const couponTasks = { analyzeTrials };
