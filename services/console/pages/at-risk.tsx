/** The first page: whom to call today, and why. */
import { type ReactNode, useEffect, useState } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import type { CallPage } from '../../../lib/calls/routes.ts';
import type { StoreStatus } from '../../../lib/ingest/status/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import { request, useApiQuery } from '../api.ts';
import { ALERT_REFRESH_SECONDS, Alerts } from '../components/alerts.tsx';
import { CallTable } from '../components/calls.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import {
  ActionButton,
  Card,
  EmptyState,
  Notice,
  Page,
  QueryBoundary,
  SegmentedControl,
  Select,
} from '../components/layout.tsx';
import { Pagination } from '../components/table.tsx';
import { count, date, finePercent, moneyTotal, plural } from '../format.ts';
import { type Query, useRoute, withQuery } from '../route.ts';
import { UploadPage } from './upload.tsx';

const SHOW_LABELS = {
  '': 'Still spending',
  warned: 'Likely to stop',
  quiet: 'Already quiet',
  all: 'Spending or quiet',
};
const DEBOUNCE_MS = 250;

function Search(): ReactNode {
  const { query, linkWith } = useRoute();
  // This is set only until the address has caught up with what was typed.
  const [typed, setTyped] = useState<string>();
  const isSettled = typed === undefined || typed === (query.search ?? '');
  const link = linkWith({ search: typed });
  useEffect(() => {
    if (isSettled) return setTyped(undefined);
    const timer = setTimeout(() => location.replace(link), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [isSettled, link]);
  const label = 'Search by name or id';
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={typed ?? query.search ?? ''}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}

function Filters({ sources }: { sources: string[] }): ReactNode {
  const { query, change } = useRoute();
  const { data } = useApiQuery<Record<'owners' | 'categories', string[]>>('at-risk/choices');
  const filter = (name: string, values: string[] = []): ReactNode =>
    (values.length > 1 || query[name]) && (
      <Select
        label={`Filter by ${name}`}
        value={query[name]}
        options={[...new Set(['', ...values, query[name] ?? ''])].map((value) => [value, value || `Any ${name}`])}
        onChange={(value) => change({ [name]: value })}
      />
    );
  return (
    <search className="row">
      <Search />
      <Select
        label="Show"
        value={query.show}
        options={Object.entries(SHOW_LABELS)}
        onChange={(show) => change({ show })}
      />
      {filter('owner', data?.owners)}
      {filter('category', data?.categories)}
      {filter('source', sources)}
    </search>
  );
}

async function downloadCsv(filter: Query): Promise<void> {
  const href = URL.createObjectURL(await (await request(withQuery('at-risk.csv', filter))).blob());
  Object.assign(document.createElement('a'), { href, download: 'at-risk.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const MIN_INBOX_LENGTH = 10;
const MAX_INBOX_LENGTH = 640;

function Inbox({ state, owner, source }: Query): ReactNode {
  const [limit, setLimit] = useState(MIN_INBOX_LENGTH);
  const alerts = useApiQuery<ListPage<InboxAlert>>(withQuery('inbox', { state, owner, source, limit }), {
    refreshSeconds: ALERT_REFRESH_SECONDS,
  });
  return (
    <>
      <Alerts query={alerts} empty={`No ${state} alerts`} />
      {alerts.data?.next && limit < MAX_INBOX_LENGTH && (
        <button type="button" onClick={() => setLimit(2 * limit)}>
          Show older alerts
        </button>
      )}
    </>
  );
}

/** Before the first scores: there is nothing stored, or nothing closed, or they are being made. */
function Unscored({ onImported }: { onImported(): void }): ReactNode {
  const status = useApiQuery<StoreStatus>('status', { refreshSeconds: 5 });
  // An upload under way keeps the page, though the store is then no longer empty.
  const [wasEmpty, setWasEmpty] = useState(false);
  if (status.isFetchedAfterMount && status.data?.reports.rows === 0 && !wasEmpty) setWasEmpty(true);
  if (wasEmpty) return <UploadPage title="Welcome to adkeep" onImported={onImported} />;
  return (
    <Page title="At risk">
      <QueryBoundary query={status}>
        {({ closed_through }) =>
          closed_through ? (
            <EmptyState title="Making the first scores">
              <progress aria-label="Scoring" />
            </EmptyState>
          ) : (
            <EmptyState title="No day is complete yet">
              A day is scored once it is over and its reports are in. <a href="#/upload">Upload earlier days</a>
            </EmptyState>
          )
        }
      </QueryBoundary>
    </Page>
  );
}

const isRankedByRule = (list?: CallPage): boolean => list?.scored.some(({ model }) => model === 'rule') ?? false;

/** The list is read often while the first scores, or the first model, are on their way. */
function chooseRefreshSeconds(list?: CallPage): number {
  if (!list?.scored.length) return 1;
  return isRankedByRule(list) ? 4 : 30;
}

export function AtRiskPage(): ReactNode {
  const { query, change } = useRoute();
  const { alerts = 'open', cursor, ...filter } = query;
  const level = query.level === 'advertiser' ? 'advertiser' : 'unit';
  const [imports, setImports] = useState(0);
  const list = useApiQuery<CallPage>(withQuery('at-risk', { ...filter, cursor, limit: 25 }), {
    refreshSeconds: chooseRefreshSeconds,
  });
  const scored = list.data?.scored ?? [];
  const isByRule = isRankedByRule(list.data);
  if (list.data && scored.length === 0) return <Unscored key={imports} onImported={() => setImports(imports + 1)} />;

  const days = [...new Set(scored.map(({ as_of }) => as_of))].sort().map(date);
  const totals = list.data?.totals;
  return (
    <Page
      title="At risk"
      description={`Whom to call today, and why.${days.length ? ` Results up to ${days.join(' and ')}.` : ''}`}
      actions={<ActionButton action={() => downloadCsv(filter)}>Download CSV</ActionButton>}
    >
      {isByRule && (
        <Notice tone="warn">
          For now a simple rule ranks the list: what would be lost if the last three days were the new pace. A model
          takes over by itself once it has learned from enough history.
        </Notice>
      )}
      <Stats>
        <Stat label="Spend at risk" value={moneyTotal(totals?.spend_at_risk)}>
          {list.data && `Expected to be lost in the next ${plural(list.data.horizon, 'day')}`}
        </Stat>
        <Stat label="Recent spend" value={moneyTotal(totals?.window_cost)}>
          {list.data && `In the last ${plural(list.data.window, 'day')}`}
        </Stat>
        <Stat label="Units" value={count(totals?.units)}>
          {SHOW_LABELS[query.show as keyof typeof SHOW_LABELS] ?? SHOW_LABELS['']}
        </Stat>
        <Stat label="Likely to stop" value={count(isByRule ? null : totals?.units_at_risk)}>
          {isByRule
            ? 'Known once there is a model'
            : `${finePercent(totals && totals.units_at_risk / totals.units)} of these units`}
        </Stat>
      </Stats>
      <div className="beside">
        <Card
          title="Call list"
          description="Risk is the chance of stopping altogether. Spend at risk counts partial falls too."
          actions={
            <SegmentedControl
              label="List"
              value={query.level}
              options={Object.entries({ '': 'Units', advertiser: 'Advertisers' })}
              onChange={(level) => change({ level })}
            />
          }
        >
          <Filters sources={scored.map(({ source }) => source)} />
          <QueryBoundary query={list}>
            {({ items, next, level: listed }) => (
              <>
                <CallTable
                  rows={items}
                  level={listed}
                  empty={<EmptyState title={`No ${level}s here`}>Try another search, or fewer filters.</EmptyState>}
                />
                <Pagination next={next} />
              </>
            )}
          </QueryBoundary>
        </Card>
        <Card
          title="Alerts"
          actions={
            <SegmentedControl
              label="Alerts to show"
              value={alerts}
              options={Object.entries({ open: 'Open', snoozed: 'Snoozed', handled: 'Handled' })}
              onChange={(alerts) => change({ alerts, cursor })}
            />
          }
        >
          <Inbox key={`${alerts}/${query.owner}/${query.source}`} {...filter} state={alerts} />
        </Card>
      </div>
    </Page>
  );
}
