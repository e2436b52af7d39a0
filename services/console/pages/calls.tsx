/** The first page: whom to call today, and why. */

import { sumBy } from 'es-toolkit';
import { type ReactNode, useState } from 'react';
import type { InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { labelMoney } from '../../../lib/base/format.ts';
import { type CallEffect, describeCallEffect } from '../../../lib/calls/holdout/effect.ts';
import { getSubjectId } from '../../../lib/calls/list/call.ts';
import { describeMethod, describeOffList } from '../../../lib/calls/list/describe-method.ts';
import type { DetailedCall } from '../../../lib/calls/list/jobs.ts';
import type { CallListPage } from '../../../lib/calls/list/routes.ts';
import type { StoreStatus } from '../../../lib/ingest/status/store.ts';
import { download, useApiQuery } from '../api.ts';
import { useActor } from '../components/actor.tsx';
import { AdvertiserTable, type NamedAdvertiser } from '../components/advertisers.tsx';
import { Alerts } from '../components/alerts.tsx';
import { CallTable } from '../components/calls.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import { SearchBox } from '../components/forms.tsx';
import {
  ActionButton,
  Card,
  EmptyState,
  Page,
  QueryBoundary,
  SegmentedControl,
  Select,
} from '../components/layout.tsx';
import { Pagination } from '../components/table.tsx';
import { capital, count, date, moneyTotal, plural } from '../format.ts';
import { type Query, useRoute, withQuery } from '../route.ts';
import { UploadPage } from './upload.tsx';

/** In the address, this stands for any owner. With no owner there, people see their own advertisers. */
const ANY_OWNER = '*';

function Filters({ sources }: { sources: string[] }): ReactNode {
  const { query, change } = useRoute();
  const hasOwn = useActor().owners.length > 0;
  const owners = useApiQuery<{ owners: string[] }>('at-risk/choices').data?.owners ?? [];
  const filter = (name: string, values: string[], general: Record<string, string>): ReactNode => {
    const named = [...new Set([...values, query[name] ?? ''])].filter((value) => !Object.hasOwn(general, value));
    return (
      <Select
        label={`Filter by ${name}`}
        value={query[name]}
        options={[...Object.entries(general), ...named.map((value): [string, string] => [value, value])]}
        onChange={(value) => change({ [name]: value })}
      />
    );
  };
  const generalOwners: Record<string, string> = hasOwn
    ? { '': 'My advertisers', [ANY_OWNER]: 'Any owner' }
    : { '': 'Any owner' };
  return (
    <search className="row">
      <SearchBox label="Search by name or id" />
      {(owners.length > 1 || hasOwn || query.owner) && filter('owner', owners, generalOwners)}
      {(sources.length > 1 || query.source) && filter('source', sources, { '': 'Any source' })}
    </search>
  );
}

const MAX_MATCHES = 20;

/** The advertisers that a search finds beyond the rows shown: another owner's, a quiet one, or one that has left. */
function OtherMatches({ search, shown }: { search: string; shown: DetailedCall[] }): ReactNode {
  const { data = [] } = useApiQuery<NamedAdvertiser[]>(withQuery('advertisers', { search, limit: MAX_MATCHES }));
  const others = data.filter(({ source, advertiser_id }) =>
    shown.every((call) => call.source !== source || getSubjectId(call) !== advertiser_id),
  );
  if (others.length === 0) return null;
  return (
    <Card
      title="Other advertisers by that name"
      description={data.length >= MAX_MATCHES && 'These are the first few. Type more of the name to find the others.'}
    >
      <AdvertiserTable rows={others} />
    </Card>
  );
}

/** Shown once the holdout has been switched on. */
function CallEffectCard(): ReactNode {
  const { data } = useApiQuery<CallEffect>('calls/effect');
  if (!data || data.running + data.listed.advertisers + data.held_out.advertisers === 0) return null;
  return (
    <Card title="Do calls save spend?" description="For all owners, against advertisers that are held out at random.">
      <p>{describeCallEffect(data).join(' ')}</p>
    </Card>
  );
}

const INBOX_STATES: Array<InboxAlert['state']> = ['open', 'snoozed', 'handled', 'resolved', 'withdrawn'];

function InboxCard({ owner, source }: Query): ReactNode {
  const { query, change } = useRoute();
  const { alerts: state = 'open', order = 'largest', cursor } = query;
  const filter = { state, order, owner, source };
  const choices = (
    <>
      <Select
        label="Alerts to show"
        value={state}
        options={INBOX_STATES.map((one) => [one, capital(one)])}
        onChange={(alerts) => change({ alerts, cursor })}
      />
      <Select
        label="Order of alerts"
        value={order}
        options={Object.entries({ largest: 'Largest', newest: 'Newest' })}
        onChange={(order) => change({ order, cursor })}
      />
    </>
  );
  return (
    <Card title="Alerts" actions={choices}>
      <Alerts key={JSON.stringify(filter)} filter={filter} empty={`No ${state} alerts`} />
    </Card>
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

type CallPage = CallListPage<DetailedCall>;

const PAGE_SIZE = 25;

/** The list is read often while the first scores, or the first model, are on their way. */
function chooseRefreshSeconds(list?: CallPage): number {
  if (!list?.sources.length) return 1;
  return list.sources.some(({ method }) => method === 'rule') ? 4 : 30;
}

function Totals({ list }: { list?: CallPage }): ReactNode {
  const total = (field: 'scored' | 'worth_call' | 'loss_at_risk'): number | undefined =>
    list && sumBy(list.sources, (source) => source[field]);
  const [first] = list?.sources ?? [];
  return (
    <Stats>
      <Stat label="Worth a call" value={count(total('worth_call'))}>
        {first &&
          `Of ${plural(total('scored') ?? 0, first.level)} that spent in the last 7 days. ${describeOffList(list?.sources ?? [])}`}
      </Stat>
      <Stat label={labelMoney('Loss at risk', list?.currency ?? null)} value={moneyTotal(total('loss_at_risk'))}>
        {first && `What they are expected to lose in the next ${plural(first.horizon, 'day')}`}
      </Stat>
    </Stats>
  );
}

function EmptyList({ owner }: Query): ReactNode {
  const { query, linkWith } = useRoute();
  if (query.all) return <EmptyState title="Nobody here">Try another search, or fewer filters.</EmptyState>;
  const owners = [owner ?? []].flat().join(' or ');
  return (
    <EmptyState title={`Nobody ${owners && `of ${owners} `}${query.search ? 'by that name ' : ''}needs a call today`}>
      <a href={linkWith({ all: true })}>Show everyone</a>
    </EmptyState>
  );
}

const ORDER = 'The order weighs both figures: a likely loss comes before a larger one that is unlikely.';

export function CallsPage(): ReactNode {
  const { query, change } = useRoute();
  const { cursor, source, search, all } = query;
  const { owners } = useActor();
  const owner = query.owner === ANY_OWNER ? undefined : (query.owner ?? owners);
  const filter = { owner, source, search, all };
  const [imports, setImports] = useState(0);
  const list = useApiQuery<CallPage>(withQuery('calls', { ...filter, cursor, details: true, limit: PAGE_SIZE }), {
    refreshSeconds: chooseRefreshSeconds,
  });
  const sources = list.data?.sources ?? [];
  if (list.data && sources.length === 0 && !query.source) {
    return <Unscored key={imports} onImported={() => setImports(imports + 1)} />;
  }

  const days = [...new Set(sources.map(({ as_of }) => as_of))].sort().map(date);
  return (
    <Page
      title="At risk"
      description={`Whom to call today, and why.${days.length ? ` Results up to ${days.join(' and ')}.` : ''}`}
      actions={<ActionButton action={() => download('calls.csv', filter)}>Download CSV</ActionButton>}
    >
      <Totals list={list.data} />
      <div className="beside">
        <div className="stack">
          <Card
            title="Call list"
            description={[
              ...new Set(sources.map(describeMethod)),
              sources.some(({ method }) => method !== 'rule') ? ORDER : '',
            ].join(' ')}
            actions={
              <SegmentedControl
                label="List"
                value={query.all}
                options={Object.entries({ '': 'Worth a call', true: 'Everyone' })}
                onChange={(all) => change({ all })}
              />
            }
          >
            <Filters sources={sources.map(({ source }) => source)} />
            <QueryBoundary query={list}>
              {({ items, next }) => (
                <>
                  <CallTable rows={items} showSource={sources.length > 1} empty={<EmptyList owner={owner} />} />
                  <Pagination next={next} />
                </>
              )}
            </QueryBoundary>
          </Card>
          {search?.trim() && list.data && <OtherMatches search={search} shown={list.data.items} />}
          <CallEffectCard />
        </div>
        <InboxCard {...filter} />
      </div>
    </Page>
  );
}
