/** The first page: whom to call today, and why. */
import { type ReactNode, useEffect, useState } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import type { CallPage } from '../../../lib/calls/at-risk/routes.ts';
import type { StoreStatus } from '../../../lib/ingest/status/store.ts';
import type { Page as ListPage } from '../../../lib/platform/http/routes.ts';
import { request, useData } from '../api.ts';
import { count, date, finePercent, plural, total } from '../format.ts';
import { ALERT_SECONDS, Alerts } from '../parts/alerts.tsx';
import { Calls } from '../parts/calls.tsx';
import { Stat, Stats } from '../parts/figures.tsx';
import { Card, Do, Empty, Loaded, Notice, Page, Select, Switch } from '../parts/layout.tsx';
import { Pager } from '../parts/table.tsx';
import { type Query, useRoute, withQuery } from '../route.ts';
import { Upload } from './upload.tsx';

const SHOWN = { '': 'Still spending', warned: 'Likely to stop', quiet: 'Already quiet', all: 'Spending or quiet' };
const TYPING_MS = 250;

function Search(): ReactNode {
  const { query, linkWith } = useRoute();
  // Set only while the address has yet to follow what is typed.
  const [typed, setTyped] = useState<string>();
  const isSettled = typed === undefined || typed === (query.search ?? '');
  const link = linkWith({ search: typed });
  useEffect(() => {
    if (isSettled) return setTyped(undefined);
    const timer = setTimeout(() => location.replace(link), TYPING_MS);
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
  const { data } = useData<Record<'owners' | 'categories', string[]>>('at-risk/choices');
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
      <Select label="Show" value={query.show} options={Object.entries(SHOWN)} onChange={(show) => change({ show })} />
      {filter('owner', data?.owners)}
      {filter('category', data?.categories)}
      {filter('source', sources)}
    </search>
  );
}

async function download(filter: Query): Promise<void> {
  const href = URL.createObjectURL(await (await request(withQuery('at-risk.csv', filter))).blob());
  Object.assign(document.createElement('a'), { href, download: 'at-risk.csv' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const INBOX_STEP = 10;

function Inbox({ state, owner, source }: Query): ReactNode {
  const [limit, setLimit] = useState(INBOX_STEP);
  const alerts = useData<ListPage<InboxAlert>>(withQuery('inbox', { state, owner, source, limit }), {
    seconds: ALERT_SECONDS,
  });
  return (
    <>
      <Alerts from={alerts} empty={`No ${state} alerts`} />
      {alerts.data?.next && limit < 640 && (
        <button type="button" onClick={() => setLimit(2 * limit)}>
          Show older alerts
        </button>
      )}
    </>
  );
}

/** Before the first scores: there is nothing stored, or nothing closed, or they are being made. */
function Unscored({ onImported }: { onImported(): void }): ReactNode {
  const status = useData<StoreStatus>('status', { seconds: 5 });
  // An upload under way keeps the page, though the store is then no longer empty.
  const [wasEmpty, setWasEmpty] = useState(false);
  if (status.data?.reports.rows === 0 && !wasEmpty) setWasEmpty(true);
  if (wasEmpty) return <Upload title="Welcome to adkeep" onImported={onImported} />;
  return (
    <Page title="At risk">
      <Loaded from={status}>
        {({ closed_through }) =>
          closed_through ? (
            <Empty title="Making the first scores">
              <progress aria-label="Scoring" />
            </Empty>
          ) : (
            <Empty title="No day is complete yet">
              A day is scored once it is over and its reports are in. <a href="#/upload">Upload earlier days</a>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

export function AtRisk(): ReactNode {
  const { query, change } = useRoute();
  const { alerts = 'open', cursor, ...filter } = query;
  const level = query.level === 'advertiser' ? 'advertiser' : 'unit';
  const [seconds, setSeconds] = useState(30);
  const [imports, setImports] = useState(0);
  const list = useData<CallPage>(withQuery('at-risk', { ...filter, cursor, limit: 25 }), { seconds });
  const scored = list.data?.scored ?? [];
  const isByRule = scored.some(({ model }) => model === 'rule');
  const pace = scored.length === 0 ? 1 : isByRule ? 4 : 30;
  if (pace !== seconds) setSeconds(pace);
  if (list.data && scored.length === 0) return <Unscored key={imports} onImported={() => setImports(imports + 1)} />;

  const days = [...new Set(scored.map(({ as_of }) => as_of))].sort().map(date);
  const totals = list.data?.totals;
  return (
    <Page
      title="At risk"
      about={`Whom to call today, and why.${days.length ? ` Results up to ${days.join(' and ')}.` : ''}`}
      tools={<Do work={() => download(filter)}>Download CSV</Do>}
    >
      {isByRule && (
        <Notice tone="warn">
          For now a simple rule ranks the list: what would be lost if the last three days were the new pace. A model
          takes over by itself once it has learned from enough history.
        </Notice>
      )}
      <Stats>
        <Stat label="Spend at risk" value={total(totals?.spend_at_risk)}>
          {list.data && `Expected to be lost in the next ${plural(list.data.horizon, 'day')}`}
        </Stat>
        <Stat label="Recent spend" value={total(totals?.window_cost)}>
          {list.data && `In the last ${plural(list.data.window, 'day')}`}
        </Stat>
        <Stat label="Units" value={count(totals?.units)}>
          {SHOWN[query.show as keyof typeof SHOWN] ?? SHOWN['']}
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
          about="Risk is the chance of stopping altogether. Spend at risk counts partial falls too."
          tools={
            <Switch
              label="List"
              value={query.level}
              options={Object.entries({ '': 'Units', advertiser: 'Advertisers' })}
              onChange={(level) => change({ level })}
            />
          }
        >
          <Filters sources={scored.map(({ source }) => source)} />
          <Loaded from={list}>
            {({ items, next, level: listed }) => (
              <>
                <Calls
                  rows={items}
                  level={listed}
                  empty={<Empty title={`No ${level}s here`}>Try another search, or fewer filters.</Empty>}
                />
                <Pager next={next} />
              </>
            )}
          </Loaded>
        </Card>
        <Card
          title="Alerts"
          tools={
            <Switch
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
