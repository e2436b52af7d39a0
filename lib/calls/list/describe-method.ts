/** Says what made a call list, in the same words for the command and the console. */
import type { CallSource } from './call.ts';

export function describeMethod({ method, horizon }: CallSource): string {
  if (method === 'rule') {
    return 'No model of falls is in use yet, so they are ranked by a rule: the biggest drop so far.';
  }
  const model = method === 'short' ? 'History is still short, so a short-range model' : 'A model';
  return `${model} gives each one's chance of a fall in spend over the next ${horizon} days.`;
}
