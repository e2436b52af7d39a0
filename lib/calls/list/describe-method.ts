/** Says what made a call list, in the same words for the command and the console. */
import { sumBy } from 'es-toolkit';
import { formatCount } from '../../base/format.ts';
import { REST } from '../contacts/contact.ts';
import type { CallSource } from './call.ts';

export function describeMethod({ method, horizon }: CallSource): string {
  if (method === 'rule') {
    return 'No model of falls is in use yet, so they are ranked by a rule: the biggest drop so far.';
  }
  const model = method === 'short' ? 'Until a longer view can be learned, a short-range model' : 'A model';
  return `${model} gives each one's chance of a fall in spend over the next ${horizon} days.`;
}

/** Says how many more would be on the list. It is empty if there are none. */
export function describeOffList(sources: CallSource[]): string {
  const contacted = sumBy(sources, (source) => source.contacted);
  const heldOut = sumBy(sources, (source) => source.held_out);
  const parts = [
    contacted > 0 && `${formatCount(contacted)} contacted in the last ${REST.days} days`,
    heldOut > 0 && `${formatCount(heldOut)} held out to measure what calls save`,
  ].filter(Boolean);
  return parts.length > 0 ? `Off the list: ${parts.join(', and ')}.` : '';
}
