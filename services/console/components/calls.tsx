/** The call list as a table, with each row's trend, risk and reason. */
import type { ReactNode } from 'react';
import type { DescribedCall } from '../../../lib/calls/at-risk/jobs.ts';
import type { Level } from '../../../schemas/generated.ts';
import { capital, compactNumber, count, money } from '../format.ts';
import { subjectLink } from '../route.ts';
import { AlertBadge } from './alerts.tsx';
import { Risk, Sparkline } from './figures.tsx';
import { Table } from './table.tsx';

interface CallTableProps {
  rows: DescribedCall[];
  level: Level;
  empty: ReactNode;
  /** Set when all the rows belong to one advertiser. */
  hideAdvertiser?: boolean;
}

/** Shows a reason's finding first, and its figures in small print. */
function Reason({ text }: { text: string }): ReactNode {
  const [finding, ...rest] = text.split(/ \(|\); |; |\)$/).filter(Boolean);
  return (
    <p>
      {capital(finding ?? '')} <small>{capital(rest.join('; '))}</small>
    </p>
  );
}

function SubjectCell({
  call,
  level,
  hideAdvertiser: bare,
}: { call: DescribedCall } & Pick<CallTableProps, 'level' | 'hideAdvertiser'>): ReactNode {
  const { id, source, unit_name, advertiser_id, advertiser_name, owner, alert } = call;
  const advertiser = advertiser_name || advertiser_id;
  const size = `${count(call.units_at_risk)} of ${count(call.units)} likely to stop`;
  const details = [level === 'unit' ? advertiser !== id && advertiser : size, owner];
  return (
    <div className="who">
      <a href={subjectLink(level, id, source)}>{level === 'unit' ? unit_name || id : advertiser}</a>{' '}
      {alert && <AlertBadge state={alert} />}
      {!bare && <small>{details.filter(Boolean).join(' · ')}</small>}
      <div className="narrow">
        <Reason text={call.reason} />
      </div>
    </div>
  );
}

export function CallTable({ rows, level, empty, hideAdvertiser: bare }: CallTableProps): ReactNode {
  const renderReason = ({ reason, unit_name, unit_id }: DescribedCall): ReactNode => (
    <>
      {level !== 'unit' && <small>{unit_name || unit_id}</small>}
      <Reason text={reason} />
    </>
  );
  const renderSpendAtRisk = ({ spend_at_risk, window_cost }: DescribedCall): ReactNode => (
    <>
      <b>{money(spend_at_risk)}</b> <small>spent {compactNumber(window_cost)}</small>
    </>
  );
  return (
    <div className="calls">
      <Table
        label={`${level}s`}
        rows={rows}
        empty={empty}
        columns={[
          [capital(level), (call) => <SubjectCell call={call} level={level} hideAdvertiser={bare} />],
          ['Spend, 4 weeks', ({ trend }) => <Sparkline values={trend} />, 'extra'],
          rows.some(({ churn_risk }) => churn_risk !== null) && [
            'Risk',
            (call) => <Risk value={call.churn_risk} high={call.units_at_risk > 0} />,
            'figure',
          ],
          ['Spend at risk', renderSpendAtRisk, 'figure'],
          ['Why', renderReason, 'extra'],
        ]}
      />
    </div>
  );
}
