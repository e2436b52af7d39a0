/** One advertiser's units as a table, with each one's trend, risk and reason. */
import type { ReactNode } from 'react';
import type { DescribedCall } from '../../../lib/calls/at-risk/jobs.ts';
import { capital, compactNumber, money } from '../format.ts';
import { subjectLink } from '../route.ts';
import { AlertBadge } from './alerts.tsx';
import { Risk, Sparkline } from './figures.tsx';
import { Table } from './table.tsx';

const NameCell = ({ unit: { id, source, unit_name, alert, reason } }: { unit: DescribedCall }): ReactNode => (
  <div className="who">
    <a href={subjectLink('unit', id, source)}>{unit_name || id}</a> {alert && <AlertBadge state={alert} />}
    <p className="narrow">{capital(reason)}</p>
  </div>
);

export function UnitTable({ rows, empty }: { rows: DescribedCall[]; empty: ReactNode }): ReactNode {
  const renderSpendAtRisk = ({ spend_at_risk, window_cost }: DescribedCall): ReactNode => (
    <>
      <b>{money(spend_at_risk)}</b> <small>spent {compactNumber(window_cost)}</small>
    </>
  );
  return (
    <div className="calls">
      <Table
        label="units"
        rows={rows}
        empty={empty}
        columns={[
          ['Unit', (unit) => <NameCell unit={unit} />],
          ['Spend, 4 weeks', ({ trend }) => <Sparkline values={trend} />, 'extra'],
          rows.some(({ churn_risk }) => churn_risk !== null) && [
            'Risk',
            (unit) => <Risk value={unit.churn_risk} high={unit.units_at_risk > 0} />,
            'figure',
          ],
          ['Spend at risk', renderSpendAtRisk, 'figure'],
          ['Why', ({ reason }) => capital(reason), 'extra'],
        ]}
      />
    </div>
  );
}
