/** The entry point of the worker threads, with every feature's CPU-heavy tasks. */
import { auctionTasks } from '../lib/auction/tasks.ts';
import { callTasks } from '../lib/calls/tasks.ts';
import { churnTasks } from '../lib/churn/tasks.ts';
import { couponTasks } from '../lib/coupons/tasks.ts';
import { createTaskHandler } from '../lib/platform/process/task.ts';

export default createTaskHandler([churnTasks, callTasks, couponTasks, auctionTasks]);
