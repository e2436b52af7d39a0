/** Alerts as they arrive, and marking one as handled or snoozed. */
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Handling, InboxAlert } from '../../../lib/alerts/inbox/store.ts';
import { DAY_MS } from '../../../lib/base/day.ts';
import type { Page } from '../../../lib/platform/http/pagination.ts';
import { type ApiQuery, post, useApiMutation, useApiQuery } from '../api.ts';
import { capital, date, moneyTotal, plural, probability, time } from '../format.ts';
import { type Query, subjectLink, withQuery } from '../route.ts';
import { Allowed } from './actor.tsx';
import { nameSource } from './advertisers.tsx';
import { Badge, EmptyState, Notice, QueryBoundary, Select } from './layout.tsx';

export const useInbox = (filter: Query): ApiQuery<Page<InboxAlert>> =>
  useApiQuery(withQuery('inbox', filter), { refreshSeconds: 3 });

/** A feed alert's id ends with its kind, unless it is about missing reports. */
const FEED_TITLES: Record<string, string> = {
  values: 'Some costs look absurd',
  stopped: 'Many advertisers have stopped together',
  slump: 'The whole market spent less',
};

function describeAlert(alert: InboxAlert): [title: string, link: string] {
  const { id, kind, level = 'unit', unit_id = '', unit_name, advertiser_name, source } = alert;
  const name = level === 'unit' ? unit_name : advertiser_name;
  if (kind === 'churn') return [name || unit_id, subjectLink(level, unit_id, source)];
  if (kind === 'delivery') return ['Some messages were not delivered', '#/'];
  if (kind === 'feed') return [FEED_TITLES[id.split(':').at(-1) ?? ''] ?? 'Reports are missing', '#/data'];
  return id.startsWith('drift:auction:')
    ? ['The auction went back to GSP', '#/auction']
    : ['The market has shifted', '#/models'];
}
const getTitle = (alert: InboxAlert): string => describeAlert(alert)[0];

const TONES = { open: 'bad', snoozed: 'warn', handled: 'good', resolved: 'good', withdrawn: 'warn' } as const;

export const AlertBadge = ({ state }: { state: Handling['state'] }): ReactNode => (
  <Badge tone={TONES[state]}>{state === 'open' ? 'Alert' : capital(state)}</Badge>
);

const Notes = ({ alert }: { alert: InboxAlert }): ReactNode =>
  alert.notes.map((entry) => (
    <blockquote key={entry.time}>
      {entry.note} <small>{[entry.author, time(entry.time)].filter(Boolean).join(' · ')}</small>
    </blockquote>
  ));

/** A note is added to the earlier ones. Saved by itself, it leaves the state and any snooze as they are. */
function AlertDialog({ alert, onClose }: { alert: InboxAlert; onClose(): void }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [note, setNote] = useState('');
  const [days, setDays] = useState('7');
  const { mutate, isPending, error } = useApiMutation(async (state: Handling['state'] | undefined) => {
    const until = state === 'snoozed' ? new Date(Date.now() + Number(days) * DAY_MS) : null;
    await post(`inbox/${encodeURIComponent(alert.id)}`, { state, until, note });
    dialog.current?.close();
  });
  const save = (state?: Handling['state']): void => void (isPending || mutate(state));
  const open = (element: HTMLDialogElement | null): void => {
    if (element && !dialog.current) element.showModal();
    dialog.current ??= element;
  };
  return (
    <dialog ref={open} onClose={onClose} aria-label={getTitle(alert)}>
      <div className="stack">
        <h2>{getTitle(alert)}</h2>
        <p className="muted">{alert.message}</p>
        <label className="field">
          Add a note
          <textarea rows={3} maxLength={2000} value={note} onChange={(event) => setNote(event.target.value)} />
        </label>
        {error && <Notice tone="bad">{error.message}</Notice>}
        <div className="row">
          <button type="button" className="primary" onClick={() => save('handled')}>
            Mark as handled
          </button>
          <button type="button" onClick={() => save('snoozed')}>
            Snooze
          </button>
          <Select
            label="How long to snooze"
            value={days}
            options={[1, 3, 7, 14, 30].map((length) => [`${length}`, `for ${plural(length, 'day')}`])}
            onChange={setDays}
          />
          <button type="button" disabled={!note.trim()} onClick={() => save()}>
            Save note only
          </button>
          {alert.state !== 'open' && (
            <button type="button" onClick={() => save('open')}>
              Reopen
            </button>
          )}
          <button type="button" className="quiet" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </div>
    </dialog>
  );
}

/** The advertiser is named here only if the title names one of its units. */
const describeParties = ({ unit_id, advertiser_id, advertiser_name, owner, source }: InboxAlert): string =>
  [advertiser_id !== unit_id && (advertiser_name || advertiser_id), owner, nameSource({ source })]
    .filter(Boolean)
    .join(' · ');

/** An alert that an action raised has no risk, since the loss has already begun. */
function describeStake({ fall_risk, churn_risk, spend_at_risk }: InboxAlert): string {
  const risk = fall_risk ?? churn_risk;
  return `${risk == null ? '' : ` · ${probability(risk)} risk`} · ${moneyTotal(spend_at_risk)} at risk`;
}

export function AlertList({ alerts, empty }: { alerts: InboxAlert[]; empty: string }): ReactNode {
  // The dialog is held here, so a note survives its alert being pushed off the list by newer ones.
  const [selected, setSelected] = useState<InboxAlert>();
  const [initial] = useState(alerts);
  const isNew = ({ id, time }: InboxAlert): boolean =>
    initial.every((seen) => seen.id !== id) && initial.every((seen) => time >= seen.time);
  const newCount = alerts.filter(isNew).length;

  // A handled alert leaves the list and takes the focus with it, which then goes to the alert in its place.
  const list = useRef<HTMLDivElement>(null);
  const lastEdited = useRef<{ id: string; place: number }>(undefined);
  useEffect(() => {
    const edited = lastEdited.current;
    if (!edited || selected || alerts.some(({ id }) => id === edited.id)) return;
    lastEdited.current = undefined;
    if (document.activeElement !== document.body) return;
    const buttons = list.current?.querySelectorAll('button') ?? [];
    (buttons[Math.min(edited.place, buttons.length - 1)] ?? list.current)?.focus();
  }, [alerts, selected]);
  function edit(alert: InboxAlert): void {
    lastEdited.current = { id: alert.id, place: alerts.indexOf(alert) };
    setSelected(alert);
  }
  return (
    <div ref={list} tabIndex={-1}>
      <p className="unseen" role="status">
        {newCount > 0 && plural(newCount, 'new alert')}
      </p>
      {alerts.length === 0 && <EmptyState title={empty}>New alerts appear here by themselves.</EmptyState>}
      <ul className="alerts">
        {alerts.map((alert) => (
          <li key={alert.id}>
            <p className="title">
              <a href={describeAlert(alert)[1]}>{getTitle(alert)}</a> {isNew(alert) && <Badge tone="bad">New</Badge>}
              {alert.state !== 'open' && <AlertBadge state={alert.state} />}
            </p>
            <small>{describeParties(alert)}</small>
            <p>{alert.kind === 'churn' ? capital(alert.reasons?.[0] ?? '') : alert.message}</p>
            {alert.kind === 'feed' && (
              <p>
                <a className="lever" href="#/data">
                  See the days
                </a>
              </p>
            )}
            <small>
              {date(alert.as_of ?? alert.time)}
              {alert.kind === 'churn' && describeStake(alert)}
              {alert.state === 'snoozed' && alert.until && ` · back on ${time(alert.until)}`}
            </small>
            <Notes alert={alert} />
            <Allowed role="manager">
              <button type="button" onClick={() => edit(alert)}>
                {alert.state === 'open' ? 'Handle' : 'Edit'} <span className="unseen">{getTitle(alert)}</span>
              </button>
            </Allowed>
          </li>
        ))}
      </ul>
      {selected && <AlertDialog alert={selected} onClose={() => setSelected(undefined)} />}
    </div>
  );
}

const FIRST_LENGTH = 10;
const MAX_LENGTH = 640;

export function Alerts({ filter, empty }: { filter: Query; empty: string }): ReactNode {
  const [limit, setLimit] = useState(FIRST_LENGTH);
  return (
    <QueryBoundary query={useInbox({ ...filter, limit })}>
      {({ items, next }) => (
        <>
          <AlertList alerts={items} empty={empty} />
          {next && limit < MAX_LENGTH && (
            <button type="button" onClick={() => setLimit(2 * limit)}>
              Show more alerts
            </button>
          )}
        </>
      )}
    </QueryBoundary>
  );
}
