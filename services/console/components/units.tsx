/** One advertiser's units as a table, with each one's trend, spend and risk. */
import type { ReactNode } from 'react';
import type { MemberUnit } from '../../../lib/calls/history/jobs.ts';
import { formatAmount } from '../../../lib/calls/reasons/describe-reason.ts';
import { capital } from '../format.ts';
import { subjectLink } from '../route.ts';
import { Risk, Sparkline } from './figures.tsx';
import { Badge } from './layout.tsx';
import { PagedTable } from './table.tsx';

const renderName = ({ unit_id, source, unit_name, recent, reason }: MemberUnit): ReactNode => (
  <div className="who">
    <a href={subjectLink('unit', unit_id, source)}>{unit_name || unit_id}</a>{' '}
    {recent === 0 && <Badge tone="warn">Not spending</Badge>}
    <p className="narrow">{capital(reason)}</p>
  </div>
);

const renderSpend = ({ recent, usual }: MemberUnit): ReactNode => (
  <>
    <b>{formatAmount(recent)}</b> <small>{usual === null ? 'new' : `was ${formatAmount(usual)}`}</small>
  </>
);

export const UnitTable = ({ advertiser_id, source }: { advertiser_id: string; source: string }): ReactNode => (
  <div className="calls">
    <PagedTable<MemberUnit>
      label="units"
      path={`advertisers/${encodeURIComponent(advertiser_id)}/units`}
      query={{ source, limit: 10 }}
      columns={[
        ['Unit', renderName],
        ['Spend, 8 weeks', ({ trend }) => <Sparkline values={trend} />, 'extra'],
        ['Daily spend', renderSpend, 'figure'],
        [
          'Risk of stopping',
          (unit) => unit.churn_risk !== null && <Risk value={unit.churn_risk} high={unit.at_risk} />,
          'figure',
        ],
        ['Why', ({ reason }) => <p>{capital(reason)}</p>, 'extra'],
      ]}
    />
  </div>
);
