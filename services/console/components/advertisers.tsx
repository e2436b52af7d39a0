/** Naming, listing and picking advertisers, whether or not they are on the call list. */
import { debounce, uniqBy } from 'es-toolkit';
import { type ReactNode, useState } from 'react';
import { useApiQuery } from '../api.ts';
import { subjectLink, withQuery } from '../route.ts';
import { SuggestingField } from './forms.tsx';
import { Table } from './table.tsx';

export type NamedAdvertiser = Record<'source' | 'advertiser_id' | 'advertiser_name' | 'owner', string>;

type Linked = Pick<NamedAdvertiser, 'source' | 'advertiser_id'> & { advertiser_name?: string | null };

export const linkToAdvertiser = ({ source, advertiser_id, advertiser_name }: Linked): ReactNode => (
  <a href={subjectLink('advertiser', advertiser_id, source)}>{advertiser_name || advertiser_id}</a>
);

/** A store with one source has no use for its name. */
export const nameSource = ({ source }: { source: string }): string => (source === 'default' ? '' : source);

export const AdvertiserTable = ({ rows }: { rows: NamedAdvertiser[] }): ReactNode => (
  <Table
    label="advertisers"
    rows={rows}
    columns={[
      ['Advertiser', linkToAdvertiser],
      ['Id', ({ advertiser_id }) => advertiser_id, 'extra'],
      ['Owner', ({ owner }) => owner],
      ['Source', ({ source }) => rows.some(nameSource) && source],
    ]}
  />
);

/** Its value is an id. Typing part of a name suggests the ids that match. */
export function AdvertiserField(): ReactNode {
  const [search, setSearch] = useState('');
  const [searchSoon] = useState(() => debounce(setSearch, 250));
  const { data = [] } = useApiQuery<NamedAdvertiser[]>(search && withQuery('advertisers', { search, limit: 10 }));
  return (
    <SuggestingField
      label="Advertiser's id"
      name="id"
      placeholder="Search by name"
      choices={uniqBy(data, (one) => one.advertiser_id).map((one) => [one.advertiser_id, one.advertiser_name])}
      onChange={(event) => searchSoon(event.target.value.trim())}
    />
  );
}
