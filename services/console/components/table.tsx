/** The table that every page uses, and its form that reads a list from the API one page at a time. */
import type { ReactNode } from 'react';
import type { Page } from '../../../lib/platform/http/pagination.ts';
import { useApiQuery } from '../api.ts';
import { type Query, useRoute, withQuery } from '../route.ts';
import { QueryBoundary } from './layout.tsx';

/** A `figure` is set to the right, and an `extra` column is left out where the screen is narrow. */
export type Column<Row> = [head: string, cell: (row: Row) => ReactNode, kind?: 'figure' | 'extra' | 'figure extra'];

interface TableProps<Row> {
  label: string;
  rows: Row[];
  /** A column that is blank in every row is left out. */
  columns: Column<Row>[];
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
  /** Needed where a row holds state, such as a button's. */
  getKey?(row: Row): string | number;
}

export function Table<Row>({ label, rows, columns, empty, getKey }: TableProps<Row>): ReactNode {
  if (rows.length === 0) return empty;
  const shown = columns.filter(([, cell]) => rows.some(cell));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <section className="table" aria-label={`Table of ${label}`} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map(([head, , kind]) => (
              <th key={head} scope="col" className={kind}>
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={getKey?.(row) ?? place}>
              {shown.map(([head, cell, kind]) => (
                <td key={head} className={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

/** The page is in the address, so the browser's back button goes to the one before. */
export function Pagination({ next }: { next: string | null }): ReactNode {
  const { query, linkWith } = useRoute();
  if (!next && !query.cursor) return null;
  const link = (name: string, cursor: string | null): ReactNode => (
    <a
      className="button"
      href={linkWith({ cursor })}
      onClick={(event) => event.currentTarget.closest('.card')?.scrollIntoView()}
    >
      {name}
    </a>
  );
  return (
    <div className="row end">
      {query.cursor && link('First page', null)}
      {next && link('Next page', next)}
    </div>
  );
}

interface PagedTableProps<Row> extends Omit<TableProps<Row>, 'rows'> {
  path: string;
  query: Query;
  refreshSeconds?: number;
}

export function PagedTable<Row>({ path, query, refreshSeconds, ...table }: PagedTableProps<Row>): ReactNode {
  const { cursor } = useRoute().query;
  return (
    <QueryBoundary query={useApiQuery<Page<Row>>(withQuery(path, { ...query, cursor }), { refreshSeconds })}>
      {({ items, next }) => (
        <>
          <Table rows={items} {...table} />
          <Pagination next={next} />
        </>
      )}
    </QueryBoundary>
  );
}
