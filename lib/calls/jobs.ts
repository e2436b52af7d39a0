/** What the call list asks of the services: its recurring jobs, and the input of actions. */

import { type Action, actionSchema } from '../../schemas/generated.ts';
import { receiveActions } from '../churn/scoring/live-jobs.ts';
import type { Input } from '../platform/inputs/input.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import { alertOnActions, updateCallAlerts } from './alerts/jobs.ts';
import { digestJob } from './digest/jobs.ts';
import { callModelJobs } from './model/daily-jobs.ts';

export const callJobs: RecurringJob[] = [
  ...callModelJobs,
  { name: 'call-alerts', service: 'scorer', everySeconds: 2, run: updateCallAlerts },
  digestJob,
];

/** Actions are this feature's input, and not ingest's, because each batch raises its alerts before it is acknowledged. */
const actionsInput: Input<Action> = {
  name: 'actions',
  schema: actionSchema,
  service: 'ingest',
  async store(context, actions, transport) {
    const stopTimer = context.metrics.actionSeconds.startTimer();
    const counts = await receiveActions(context, actions, transport);
    await alertOnActions(context, actions);
    stopTimer();
    return counts;
  },
};

export const callInputs: Input[] = [actionsInput];
