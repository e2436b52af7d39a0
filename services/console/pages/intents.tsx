/** The page that shows the segments of advertisers by intent. */
import { uniqBy } from 'es-toolkit';
import { type ReactNode, useState } from 'react';
import type { Indicator } from '../../../lib/churn/features/indicators.ts';
import type { Intents as Result } from '../../../lib/churn/intent/jobs.ts';
import { useApiQuery } from '../api.ts';
import { AdvertiserTable, type NamedAdvertiser } from '../components/advertisers.tsx';
import { Chart } from '../components/chart.tsx';
import { WeightBars } from '../components/figures.tsx';
import { Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { count, decimal, percent, plural, probability } from '../format.ts';
import { withQuery } from '../route.ts';

const PAGE_SIZE = 20;

type Member = Pick<NamedAdvertiser, 'source' | 'advertiser_id'>;

function MemberPages({ members }: { members: Member[] }): ReactNode {
  const [start, setStart] = useState(0);
  const page = members.slice(start, start + PAGE_SIZE);
  const names = useApiQuery<NamedAdvertiser[]>(withQuery('advertisers', { id: page.map((one) => one.advertiser_id) }));
  const isMember = ({ source, advertiser_id }: Member): boolean =>
    members.some((member) => member.source === source && member.advertiser_id === advertiser_id);
  const end = start + page.length;
  return (
    <>
      <QueryBoundary query={names}>{(rows) => <AdvertiserTable rows={rows.filter(isMember)} />}</QueryBoundary>
      {members.length > PAGE_SIZE && (
        <div className="row end">
          <small>{`${count(start + 1)} to ${count(end)} of ${count(members.length)}`}</small>
          <button type="button" onClick={() => setStart(end < members.length ? end : 0)}>
            {end < members.length ? 'Next page' : 'First page'}
          </button>
        </div>
      )}
    </>
  );
}

/** The advertisers that have any of these units. Their names are read when the list is opened. */
function Members({ units }: { units: Member[] }): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  const members = uniqBy(units, ({ source, advertiser_id }) => `${source}\n${advertiser_id}`);
  return (
    <details onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>Its {plural(members.length, 'advertiser')}</summary>
      {isOpen && members.length > 0 && <MemberPages members={members} />}
    </details>
  );
}

function Segments({ segments, map, mean_intent, explained, settings }: Result): ReactNode {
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
          description={`Each dot is a unit, and near ones want much the same. It shows ${percent(explained)} of how they differ. A large market is sampled.`}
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
        {segments.map(({ name, units, spend_share, risk }, segment) => (
          <Card
            key={name}
            title={name}
            description={`${plural(units, 'unit')} and ${percent(spend_share)} of spend. Their mean risk of stopping in the next ${plural(settings.horizon, 'day')} is ${probability(risk)}.`}
          >
            <small>
              Each figure is how much more (+) or less (−) weight they give to a result than the typical advertiser
              does.
            </small>
            <WeightBars weights={departures[segment]} limit={5} scale={scale} />
            <Members units={map.filter((unit) => unit.segment === segment)} />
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
