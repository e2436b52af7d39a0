/** The cards in which an admin trains the auction and sets its share of traffic. */
import type { ReactNode } from 'react';
import { METRIC_NAMES, METRICS, mapMetrics } from '../../../lib/auction/metrics.ts';
import type { AuctionReport } from '../../../lib/auction/report-jobs.ts';
import { SPLITS } from '../../../lib/auction/rollout/splits.ts';
import type { AuctionTraining } from '../../../lib/auction/training/jobs.ts';
import type { Progress } from '../../../lib/base/progress.ts';
import { post, startWork } from '../api.ts';
import { ActionForm, type FormValues, NumberField, PercentField, SelectField } from '../components/forms.tsx';
import { ActionButton, Card } from '../components/layout.tsx';
import { capital } from '../format.ts';

const OUTCOMES: Record<AuctionTraining['state'], string> = {
  champion: 'The new mechanism is now the one in use.',
  waiting: 'The new mechanism passed its test, but is not in use. You can promote it on the Models page.',
  refused: 'The new mechanism was refused.',
};

async function train(values: FormValues, onProgress: Progress): Promise<string> {
  const { state, gate } = await startWork<AuctionTraining>('auction/train', onProgress, {
    weights: mapMetrics((metric) => Number(values[metric])),
    protect: METRICS.filter((metric) => values[`protect-${metric}`]),
    tolerance: Number(values.tolerance) / 100,
  });
  return `${OUTCOMES[state]} ${capital(gate.reason)}`;
}

const ObjectiveCard = ({ objective: { weights, protect, tolerance } }: AuctionReport): ReactNode => (
  <Card
    title="Objective"
    description="How much each metric counts, and the most that advertisers may lose. Scheduled training keeps to what you last trained for."
  >
    <ActionForm job="auction-training" action={train} buttons={{ train: 'Train' }} primary="train">
      {METRICS.map((metric) => (
        <div key={metric} className="field">
          <NumberField
            label={`${METRIC_NAMES[metric]}: weight`}
            name={metric}
            defaultValue={Number(weights[metric].toPrecision(6))}
          />
          <label className="check">
            <input
              key={String(protect)}
              type="checkbox"
              name={`protect-${metric}`}
              defaultChecked={protect.includes(metric)}
            />
            <span className="unseen">{METRIC_NAMES[metric]}</span> May not fall
          </label>
        </div>
      ))}
      <PercentField label="Advertisers' loss" name="tolerance" share={tolerance} />
    </ActionForm>
  </Card>
);

const setShare = ({ share, split, guardrail }: FormValues): Promise<unknown> =>
  post('auction/share', { share: Number(share) / 100, split, guardrail: Number(guardrail) / 100 });

const confirmShare = ({ share }: FormValues): string =>
  Number(share) === 100
    ? 'Give it all live traffic? There is then no comparison and no guardrail.'
    : `Give it ${share}% of live traffic?`;

const ShareCard = ({ share, split, guardrail }: AuctionReport): ReactNode => (
  <Card
    title="Traffic"
    description="A split by budget or by market measures the gain. A split by request is only a check."
    actions={share > 0 && <ActionButton action={() => post('auction/share', { share: 0 })}>Withdraw</ActionButton>}
  >
    <ActionForm action={setShare} confirm={confirmShare} buttons={{ set: 'Set the share' }} primary="set">
      <PercentField label="Share" name="share" share={share} />
      <SelectField
        label="Split by"
        name="split"
        defaultValue={split}
        options={SPLITS.map((name) => [name, capital(name)])}
      />
      <PercentField label="Guardrail" name="guardrail" share={guardrail} />
    </ActionForm>
  </Card>
);

export const AuctionControls = (report: AuctionReport): ReactNode => (
  <div className="halves">
    <ObjectiveCard {...report} />
    {report.champion && <ShareCard {...report} />}
  </div>
);
