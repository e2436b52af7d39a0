/** The model's account of one score: its reasons, the intent behind it, and what-if. */
import { type ReactNode, useState } from 'react';
import type { WhatIf } from '../../../lib/churn/intent/jobs.ts';
import type { Level, Score } from '../../../schemas/generated.ts';
import { useData } from '../api.ts';
import { capital, change, finePercent, indicatorName, money, percent } from '../format.ts';
import { withQuery } from '../route.ts';
import { Weights } from './figures.tsx';
import { Card, Empty, Loaded } from './layout.tsx';
import { Table } from './table.tsx';

const SLIDERS = 4;
/** Where no intent sets an order, these come first. */
const FAMILIAR = ['roi', 'cpc', 'ctr', 'cvr'];

function Suppose({ path, intent }: { path: string; intent: Score['intent'] }): ReactNode {
  const [factors, setFactors] = useState<Record<string, number>>({});
  const answer = useData<WhatIf>(path, { body: factors });
  // The indicators stay while an answer is awaited or fails, so a slider is never pulled from under the hand.
  const [indicators, setIndicators] = useState<string[]>();
  if (answer.data && !indicators) setIndicators(answer.data.indicators);
  const weightOf = (name: string): number => Math.abs(intent[name]) || (FAMILIAR.includes(name) ? 0 : -1);
  const weightiest = indicators?.toSorted((a, b) => weightOf(b) - weightOf(a)).slice(0, SLIDERS);
  return (
    <>
      {weightiest?.map((indicator) => (
        <label key={indicator} className="slider">
          <span>{indicatorName(indicator)}</span>
          <b>{change((factors[indicator] ?? 1) - 1)}</b>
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
      <Loaded from={answer} absent="Nothing to vary">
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
      </Loaded>
    </>
  );
}

interface WhyProps {
  level: Level;
  id: string;
  source: string;
  /** Given when the page is about something else. */
  name?: string;
}

export function Why({ level, id, source, name }: WhyProps): ReactNode {
  const pathTo = (part: string): string => withQuery(`scores/${encodeURIComponent(id)}${part}`, { source, level });
  const score = useData<Score>(pathTo(''));
  const { intent = {}, model = 'rule' } = score.data ?? {};
  return (
    <>
      <Card title="Why" about={name && `For its unit ${name}.`}>
        <Loaded from={score} absent="No score">
          {({ reasons }) => (
            <ol className="reasons">
              {reasons.map((reason) => (
                <li key={reason}>{capital(reason)}</li>
              ))}
            </ol>
          )}
        </Loaded>
      </Card>
      {model !== 'rule' && (
        <>
          <Card title="What it cares about" about="Left: wants less of it. Right: wants more.">
            {Object.values(intent).some(Boolean) ? (
              <Weights of={intent} most={6} />
            ) : (
              <Empty title="Not known">This data does not show what sets one advertiser apart from another.</Empty>
            )}
          </Card>
          <Card title="What if" about="The model's estimate, had recent results been different. It is no promise.">
            <Suppose key={id} path={pathTo('/what-if')} intent={intent} />
          </Card>
        </>
      )}
    </>
  );
}
