/** Explains one score with its reasons, the advertiser's intent, and what-if sliders. */
import { type ReactNode, useState } from 'react';
import type { WhatIf } from '../../../lib/churn/intent/jobs.ts';
import type { Level, Score } from '../../../schemas/generated.ts';
import { useApiQuery } from '../api.ts';
import { capital, finePercent, indicatorName, money, percent, percentChange } from '../format.ts';
import { withQuery } from '../route.ts';
import { WeightBars } from './figures.tsx';
import { Card, EmptyState, QueryBoundary } from './layout.tsx';
import { Table } from './table.tsx';

const MAX_SLIDERS = 4;
/** Where no intent sets an order, these come first. */
const FAMILIAR_INDICATORS = ['roi', 'cpc', 'ctr', 'cvr'];

function WhatIfSliders({ path, intent }: { path: string; intent: Score['intent'] }): ReactNode {
  const [factors, setFactors] = useState<Record<string, number>>({});
  const answer = useApiQuery<WhatIf>(path, { body: factors });
  // The indicators are kept when a later request fails, so that a slider does not vanish while it is being dragged.
  const [indicators, setIndicators] = useState<string[]>();
  if (answer.data && !indicators) setIndicators(answer.data.indicators);
  const getPriority = (name: string): number => Math.abs(intent[name]) || (FAMILIAR_INDICATORS.includes(name) ? 0 : -1);
  const shownIndicators = indicators?.toSorted((a, b) => getPriority(b) - getPriority(a)).slice(0, MAX_SLIDERS);
  return (
    <>
      {shownIndicators?.map((indicator) => (
        <label key={indicator} className="slider">
          <span>{indicatorName(indicator)}</span>
          <b>{percentChange((factors[indicator] ?? 1) - 1)}</b>
          <input
            type="range"
            min={0.5}
            max={1.5}
            step={0.05}
            value={factors[indicator] ?? 1}
            onChange={(event) => setFactors({ ...factors, [indicator]: event.target.valueAsNumber })}
          />
        </label>
      ))}
      <QueryBoundary query={answer} emptyTitle="Nothing to vary">
        {({ actual, supposed }) => (
          <Table
            label="what-if"
            rows={[
              ['Risk', finePercent(actual.risk), finePercent(supposed.risk)],
              ['Spend at risk', money(actual.spend_at_risk), money(supposed.spend_at_risk)],
              ['Satisfaction', percent(actual.satisfaction), percent(supposed.satisfaction)],
            ]}
            columns={[
              ['Outlook', ([name]) => name],
              ['Now', ([, now]) => now, 'figure'],
              ['Then', ([, , then]) => <b>{then}</b>, 'figure'],
            ]}
          />
        )}
      </QueryBoundary>
    </>
  );
}

interface ScoreExplanationProps {
  level: Level;
  id: string;
  source: string;
  /** Given when the page is about something else. */
  name?: string;
}

export function ScoreExplanation({ level, id, source, name }: ScoreExplanationProps): ReactNode {
  const pathTo = (part: string): string => withQuery(`scores/${encodeURIComponent(id)}${part}`, { source, level });
  const score = useApiQuery<Score>(pathTo(''));
  const { intent = {}, model = 'rule' } = score.data ?? {};
  return (
    <>
      <Card title="Why it might stop" description={name && `For ${name}, its unit with the most spend at risk.`}>
        <QueryBoundary query={score} emptyTitle="No score">
          {({ reasons }) => (
            <ol className="reasons">
              {reasons.map((reason) => (
                <li key={reason}>{capital(reason)}</li>
              ))}
            </ol>
          )}
        </QueryBoundary>
      </Card>
      {model !== 'rule' && (
        <>
          <Card title="What it cares about" description="Left: wants less of it. Right: wants more.">
            {Object.values(intent).some(Boolean) ? (
              <WeightBars weights={intent} limit={6} />
            ) : (
              <EmptyState title="Not known">
                This data does not show what sets one advertiser apart from another.
              </EmptyState>
            )}
          </Card>
          <Card
            title="What if"
            description="The model's estimate, had recent results been different. It is no promise."
          >
            <WhatIfSliders key={id} path={pathTo('/what-if')} intent={intent} />
          </Card>
        </>
      )}
    </>
  );
}
