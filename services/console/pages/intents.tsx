import type { ReactNode } from 'react';
import type { Indicator } from '../../../lib/churn/features/indicators.ts';
import type { Intents as Result } from '../../../lib/churn/intent/jobs.ts';
import { useData } from '../api.ts';
import { decimal, percent, plural } from '../format.ts';
import { Chart } from '../parts/chart.tsx';
import { Weights } from '../parts/figures.tsx';
import { Card, Empty, Loaded, Page } from '../parts/layout.tsx';

function Segments({ segments, map, mean_intent, explained }: Result): ReactNode {
  if (segments.length === 0) {
    return (
      <Empty title="No intent could be found">
        Advertisers in this data do not differ clearly in what they react to. More history, and the changes that they
        make to bids and budgets, would help.
      </Empty>
    );
  }
  const departures = segments.map(({ intent }) =>
    Object.fromEntries(
      Object.entries(intent).map(([name, weight]) => [name, weight - (mean_intent[name as Indicator] ?? 0)]),
    ),
  );
  const scale = Math.max(...departures.flatMap(Object.values).map(Math.abs));
  return (
    <>
      <div className="beside">
        <Card
          title="Map"
          about={`Each dot is a unit, and near ones want much the same. It shows ${percent(explained)} of how they differ.`}
        >
          <Chart
            label="Units by intent, coloured by segment"
            series={segments.map(({ name }, segment) => ({
              label: name,
              color: 1 + (segment % 8),
              kind: 'dots',
              points: map.filter((unit) => unit.segment === segment).map(({ x, y, unit_id }) => [x, y, unit_id]),
            }))}
            x={{ title: 'Largest difference', format: decimal }}
            y={{ title: 'Second largest', format: decimal }}
            height={400}
          />
        </Card>
        <Card title="The typical advertiser" about="Left: wants less of it. Right: wants more.">
          <Weights of={mean_intent} most={14} />
        </Card>
      </div>
      <div className="tiles">
        {segments.map(({ name, units, spend_share }, segment) => (
          <Card
            key={name}
            title={name}
            about={`${plural(units, 'unit')} and ${percent(spend_share)} of spend. How they differ:`}
          >
            <Weights of={departures[segment]} most={5} scale={scale} />
          </Card>
        ))}
      </div>
    </>
  );
}

export const Intents = (): ReactNode => (
  <Page title="Intents" about="What advertisers want from their ads, learned from how they react to results.">
    <Loaded from={useData<Result>('intents')} absent="No segments yet">
      {(result) => <Segments {...result} />}
    </Loaded>
  </Page>
);
