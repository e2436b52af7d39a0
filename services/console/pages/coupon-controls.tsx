/** The cards in which an admin previews, starts and pauses coupons, and excludes advertisers. */
import { sumBy } from 'es-toolkit';
import type { ReactNode } from 'react';
import type { CouponReport, Preview } from '../../../lib/coupons/jobs.ts';
import { HOLDOUT_SHARES, type ProgrammeChange } from '../../../lib/coupons/programme.ts';
import { post } from '../api.ts';
import { AdvertiserField, linkToAdvertiser } from '../components/advertisers.tsx';
import { ActionForm, type FormValues, NumberField, PercentField } from '../components/forms.tsx';
import { ActionButton, Card, Notice } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { date, money, moneyTotal, percent, plural } from '../format.ts';

const PREVIEW_ROWS = 10;

const PlanPreview = ({ day, source, chosen, holdout_share, issued }: Preview): ReactNode => (
  <>
    <Notice>
      On these terms, {plural(chosen.length, 'advertiser')} in {source} would be chosen for {date(day)}, for{' '}
      {money(sumBy(chosen, ({ offer }) => offer))} before a random {percent(holdout_share)} are held out.
      {chosen.length > PREVIEW_ROWS && ` These are the first ${PREVIEW_ROWS}.`}
      {issued && " That day's real coupons are already out."} The preview issued nothing.
    </Notice>
    <Table
      label={`previewed coupons in ${source}`}
      rows={chosen.slice(0, PREVIEW_ROWS)}
      columns={[
        ['Advertiser', (one) => linkToAdvertiser({ ...one, source })],
        ['Loss at risk', ({ loss_at_risk }) => moneyTotal(loss_at_risk), 'figure'],
        ['Coupon', ({ offer }) => <b>{money(offer)}</b>, 'figure'],
      ]}
    />
  </>
);

const readAmount = (text: string): number | null => (text === '' ? null : Number(text));

async function submitTerms({ verb, ...values }: FormValues): Promise<ReactNode> {
  const terms: ProgrammeChange = {
    budget: readAmount(values.budget),
    min_amount: readAmount(values.min_amount),
    max_amount: readAmount(values.max_amount),
    holdout_share: Number(values.holdout) / 100,
  };
  if (verb === 'preview') {
    const { items } = await post<{ items: Preview[] }>('coupons/preview', terms);
    if (items.length === 0) return 'No day is closed yet, so there is nothing to preview.';
    return (
      <div className="stack">
        {items.map((preview) => (
          <PlanPreview key={preview.source} {...preview} />
        ))}
      </div>
    );
  }
  await post('coupons/programme', { ...terms, ...(verb === 'start' && { running: true }) });
  return 'Saved. These terms hold from the next day that is planned.';
}

const setExcluded = (advertiser_id: string, excluded: boolean): Promise<unknown> =>
  post('coupons/exclusions', { advertiser_id, excluded });

export const CouponControls = ({ programme, exclusions }: CouponReport): ReactNode => (
  <div className="halves">
    <Card
      title="Terms"
      description="A coupon is one day of the advertiser's usual spend, up to the largest. None is given below the smallest."
      actions={
        programme.running && (
          <ActionButton action={() => post('coupons/programme', { running: false })}>Pause</ActionButton>
        )
      }
    >
      <ActionForm
        action={submitTerms}
        confirm={({ verb, budget }) => verb === 'start' && `Give away up to ${money(Number(budget))} every day?`}
        buttons={{ preview: 'Preview', save: 'Save', start: !programme.running && 'Save and start' }}
        primary={programme.running ? 'save' : 'start'}
      >
        <NumberField label="Budget for a day" name="budget" required defaultValue={programme.budget ?? ''} />
        <NumberField label="Smallest coupon" name="min_amount" defaultValue={programme.min_amount} />
        <NumberField
          label="Largest coupon"
          name="max_amount"
          min={0.01}
          placeholder="Budget ÷ 5"
          defaultValue={programme.max_amount ?? ''}
        />
        <PercentField label="Held out" name="holdout" share={programme.holdout_share} {...HOLDOUT_SHARES} />
      </ActionForm>
    </Card>
    <Card title="Exclusions" description="These advertisers are never chosen, in any source.">
      <ActionForm action={({ id }) => setExcluded(id.trim(), true)} buttons={{ exclude: 'Exclude' }}>
        <AdvertiserField />
      </ActionForm>
      <Table
        label="exclusions"
        rows={exclusions}
        getKey={({ advertiser_id }) => advertiser_id}
        columns={[
          ['Id', ({ advertiser_id }) => advertiser_id],
          ['Name', ({ advertiser_name }) => advertiser_name],
          [
            'Change',
            ({ advertiser_id: id }) => (
              <ActionButton subject={id} action={() => setExcluded(id, false)}>
                Include
              </ActionButton>
            ),
            'figure',
          ],
        ]}
      />
    </Card>
  </div>
);
