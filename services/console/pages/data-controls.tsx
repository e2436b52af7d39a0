/** The cards in which an admin closes, reopens and releases days, and erases an advertiser. */
import type { ReactNode } from 'react';
import type { Progress } from '../../../lib/base/progress.ts';
import type { Erasure } from '../../../lib/forgetting/jobs.ts';
import { post, requestWithProgress } from '../api.ts';
import { AdvertiserField } from '../components/advertisers.tsx';
import { ActionForm, Field, type FormValues, SelectField } from '../components/forms.tsx';
import { Card } from '../components/layout.tsx';
import { dateRange, plural } from '../format.ts';
import { withQuery } from '../route.ts';

const describeDays = ({ day, through, source }: FormValues): string => `${dateRange(day, through || day)} in ${source}`;

export async function changeDays(values: FormValues): Promise<string> {
  const { verb, day, through, source, force } = values;
  const query = { source, through, force: verb === 'close' && Boolean(force) };
  const { state } = await post<{ state: string }>(withQuery(`days/${day}/${verb}`, query));
  if (verb === 'release') return `Released all that was held on ${describeDays(values)}.`;
  if (state === 'waiting') return `The close of ${describeDays(values)} waits until there are reports.`;
  return `${verb === 'close' ? 'Closed' : 'Reopened'} ${describeDays(values)}.`;
}

export function confirmDays(values: FormValues): string {
  const days = describeDays(values);
  if (values.verb === 'close') return `Are all reports in for ${days}?`;
  if (values.verb === 'release') return `Take all that is held on ${days} as right, and score it?`;
  return `Reopen ${days}, and withdraw the scores, alerts and models made from it?`;
}

async function erase({ id }: FormValues, onProgress: Progress): Promise<string> {
  const path = `advertisers/${encodeURIComponent(id.trim())}?progress=true`;
  const { advertiser_id, units, out_of_reach } = await requestWithProgress<Erasure>(
    path,
    { method: 'DELETE' },
    onProgress,
  );
  return `Erased ${advertiser_id} and its ${plural(units, 'unit')}. Out of adkeep's reach are: ${out_of_reach.join('; ')}.`;
}

export const DataControls = ({ sources }: { sources: string[] }): ReactNode => (
  <div className="halves">
    <Card title="Close, reopen or release days" description="Only closed days are scored.">
      <ActionForm
        job="days"
        action={changeDays}
        confirm={confirmDays}
        buttons={{ close: 'Close', reopen: 'Reopen', release: 'Release what is held' }}
      >
        <SelectField label="Source" name="source" options={sources.map((source) => [source, source])} />
        <Field label="First day" name="day" type="date" required />
        <Field label="Last day, if several" name="through" type="date" />
        <label className="check wide">
          <input type="checkbox" name="force" /> Force a close, and release holds
        </label>
      </ActionForm>
    </Card>
    <Card title="Erase an advertiser" description="Its data is deleted for good, and its later records are refused.">
      <ActionForm
        job="erasure"
        action={erase}
        confirm={({ id }) => `Erase "${id.trim()}" and all its units? This cannot be undone.`}
        buttons={{ erase: 'Erase' }}
      >
        <AdvertiserField />
      </ActionForm>
    </Card>
  </div>
);
