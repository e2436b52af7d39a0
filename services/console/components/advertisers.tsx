/** A table of advertisers that were found by name or by segment, whether or not they are on the call list. */
import type { ReactNode } from 'react';
import { subjectLink } from '../route.ts';
import { Table } from './table.tsx';

export type NamedAdvertiser = Record<'source' | 'advertiser_id' | 'advertiser_name' | 'owner', string>;

const renderLink = ({ source, advertiser_id, advertiser_name }: NamedAdvertiser): ReactNode => (
  <a href={subjectLink('advertiser', advertiser_id, source)}>{advertiser_name || advertiser_id}</a>
);

export const AdvertiserTable = ({ rows }: { rows: NamedAdvertiser[] }): ReactNode => (
  <Table
    label="advertisers"
    rows={rows}
    columns={[
      ['Advertiser', renderLink],
      ['Id', ({ advertiser_id }) => advertiser_id, 'extra'],
      rows.some(({ owner }) => owner) && ['Owner', ({ owner }) => owner],
      rows.some(({ source }) => source !== 'default') && ['Source', ({ source }) => source],
    ]}
  />
);
