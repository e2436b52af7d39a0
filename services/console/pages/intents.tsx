/** The page that shows the segments of advertisers by intent. */
import type { ReactNode } from 'react';
import type { Indicator } from '../../../lib/churn/features/indicators.ts';
import type { Intents as Result } from '../../../lib/churn/intent/jobs.ts';
import { useApiQuery } from '../api.ts';
import { Chart } from '../components/chart.tsx';
import { WeightBars } from '../components/figures.tsx';
import { Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { decimal, percent, plural } from '../format.ts';

function Segments({ segments, map, mean_intent, explained }: Result): ReactNode {
  if (segments.length === 0) {
    return (
      <EmptyState title="No intent could be found">
        Advertisers in this data do not differ clearly in what they react to. More history, and the changes that they
        make to bids and budgets, would help.
      </EmptyState>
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
          description={`Each dot is a unit, and near ones want much the same. It shows ${percent(explained)} of how they differ.`}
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
        <Card title="The typical advertiser" description="Left: wants less of it. Right: wants more.">
          <WeightBars weights={mean_intent} limit={14} />
        </Card>
      </div>
      <div className="tiles">
        {segments.map(({ name, units, spend_share }, segment) => (
          <Card
            key={name}
            title={name}
            description={`${plural(units, 'unit')} and ${percent(spend_share)} of spend. How they differ:`}
          >
            <WeightBars weights={departures[segment]} limit={5} scale={scale} />
          </Card>
        ))}
      </div>
    </>
  );
}

export const IntentsPage = (): ReactNode => (
  <Page title="Intents" description="What advertisers want from their ads, learned from how they react to results.">
    <QueryBoundary query={useApiQuery<Result>('intents')} emptyTitle="No segments yet">
      {(result) => <Segments {...result} />}
    </QueryBoundary>
  </Page>
);
