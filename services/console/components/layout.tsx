/** What every page is built from, with the loading, empty and failed states. */
import { type ReactNode, useEffect } from 'react';
import { type ApiQuery, useApiMutation } from '../api.ts';

interface HeadingProps {
  title: string;
  /** A line under the title. */
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

const Heading = ({ as: Tag, title, description, actions }: HeadingProps & { as: 'h1' | 'h2' }): ReactNode => (
  <div className="heading">
    <div>
      <Tag>{title}</Tag>
      {description && <p className="muted">{description}</p>}
    </div>
    {actions && <div className="row">{actions}</div>}
  </div>
);

export function Page({ children, ...heading }: HeadingProps): ReactNode {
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

export const Card = ({ children, ...heading }: HeadingProps): ReactNode => (
  <section className="card stack" aria-label={heading.title}>
    <Heading as="h2" {...heading} />
    {children}
  </section>
);

export const EmptyState = ({ title, children }: HeadingProps): ReactNode => (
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

interface QueryBoundaryProps<Data> {
  query: ApiQuery<Data>;
  /** The title to show when the API answers that there is nothing, or too little, to show. */
  emptyTitle?: string;
  children(data: Data): ReactNode;
}

/** Renders a query's data, or its loading, empty or failed state. */
export function QueryBoundary<Data>({
  query: { data, error, isPlaceholderData, refetch },
  emptyTitle,
  children,
}: QueryBoundaryProps<Data>): ReactNode {
  if (emptyTitle && error && ['not-found', 'too-little-data', 'conflict'].includes(error.code)) {
    return <EmptyState title={emptyTitle}>{error.message}</EmptyState>;
  }
  if (!data && !error) return <div className="skeleton" role="status" aria-label="Loading" aria-busy />;
  return (
    <div className="stack" aria-busy={isPlaceholderData}>
      {error && (
        <Notice tone="bad">
          <span>{error.message}</span>
          <button type="button" onClick={() => refetch()}>
            Try again
          </button>
        </Notice>
      )}
      {data && children(data)}
    </div>
  );
}

interface ActionButtonProps {
  action(): Promise<unknown>;
  /** A question that the user must confirm first. */
  confirm?: string;
  /** What the button acts on, for those who cannot see which row it is in. */
  subject?: string;
  children: ReactNode;
}

/** A button that is busy while its action runs, and shows the error if that fails. */
export function ActionButton({ action, confirm, subject, children }: ActionButtonProps): ReactNode {
  const { mutate, isPending, error } = useApiMutation(action);
  return (
    <>
      <button
        type="button"
        aria-busy={isPending}
        onClick={() => !isPending && (!confirm || window.confirm(confirm)) && mutate()}
      >
        {children} {subject && <span className="unseen">{subject}</span>}
      </button>
      {error && <Notice tone="bad">{error.message}</Notice>}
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

export const SegmentedControl = ({ label, value = '', options, onChange }: ChoiceProps): ReactNode => (
  <fieldset className="switch" aria-label={label}>
    {options.map(([option, name]) => (
      <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
        {name}
      </button>
    ))}
  </fieldset>
);
