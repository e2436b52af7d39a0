/** What every page is built from, with the loading, empty and failed states. */
import { type ReactNode, useEffect } from 'react';
import { type Remote, useAction } from '../api.ts';

interface Titled {
  title: string;
  /** A line under the title. */
  about?: ReactNode;
  tools?: ReactNode;
  children?: ReactNode;
}

const Heading = ({ as: Tag, title, about, tools }: Titled & { as: 'h1' | 'h2' }): ReactNode => (
  <div className="heading">
    <div>
      <Tag>{title}</Tag>
      {about && <p className="muted">{about}</p>}
    </div>
    {tools && <div className="row">{tools}</div>}
  </div>
);

export function Page({ children, ...heading }: Titled): ReactNode {
  useEffect(() => {
    document.title = `${heading.title} · adkeep`;
  }, [heading.title]);
  return (
    <div className="stack">
      <Heading as="h1" {...heading} />
      {children}
    </div>
  );
}

export const Card = ({ children, ...heading }: Titled): ReactNode => (
  <section className="card stack" aria-label={heading.title}>
    <Heading as="h2" {...heading} />
    {children}
  </section>
);

export const Empty = ({ title, children }: Titled): ReactNode => (
  <div className="empty">
    <strong>{title}</strong>
    <div className="muted">{children}</div>
  </div>
);

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

export const Notice = ({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode => (
  <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    {children}
  </div>
);

export const Badge = ({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }): ReactNode => (
  <span className={`badge ${tone}`}>{children}</span>
);

interface LoadedProps<Data> {
  from: Remote<Data>;
  /** The title for an answer that there is nothing, or too little, to show. */
  absent?: string;
  children(data: Data): ReactNode;
}

/** The API's advice for people at a terminal is left out. */
const plainly = (message: string): string => message.replace(/ Run: adkeep .*/, '');

export function Loaded<Data>({ from: { data, error, stale, retry }, absent, children }: LoadedProps<Data>): ReactNode {
  if (absent && error && ['not-found', 'too-little-data', 'conflict'].includes(error.code)) {
    return <Empty title={absent}>{plainly(error.message)}</Empty>;
  }
  if (!data && !error) return <div className="skeleton" role="status" aria-label="Loading" aria-busy />;
  return (
    <div className="stack" aria-busy={stale}>
      {error && (
        <Notice tone="bad">
          <span>{error.message}</span>
          <button type="button" onClick={retry}>
            Try again
          </button>
        </Notice>
      )}
      {data && children(data)}
    </div>
  );
}

interface DoProps {
  work(): Promise<unknown>;
  /** Asked first. */
  confirm?: string;
  children: ReactNode;
}

/** A button that waits for its work, and says why if that fails. */
export function Do({ work, confirm, children }: DoProps): ReactNode {
  const { run, busy, error } = useAction();
  return (
    <>
      <button
        type="button"
        aria-busy={busy}
        onClick={() => !busy && (!confirm || window.confirm(confirm)) && run(work)}
      >
        {children}
      </button>
      {error && <Notice tone="bad">{plainly(error.message)}</Notice>}
    </>
  );
}

interface ChoiceProps {
  label: string;
  value: string | undefined;
  options: [value: string, name: string][];
  onChange(value: string): void;
}

export const Select = ({ label, value = '', options, onChange }: ChoiceProps): ReactNode => (
  <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
    {options.map(([option, name]) => (
      <option key={option} value={option}>
        {name}
      </option>
    ))}
  </select>
);

export const Switch = ({ label, value = '', options, onChange }: ChoiceProps): ReactNode => (
  <fieldset className="switch" aria-label={label}>
    {options.map(([option, name]) => (
      <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {name}
      </button>
    ))}
  </fieldset>
);
