/** The call list as a table, with each row's trend, risk, loss and reasons. */
import type { ReactNode } from 'react';
import { getSubjectId, getSubjectName } from '../../../lib/calls/list/call.ts';
import type { DetailedCall } from '../../../lib/calls/list/jobs.ts';
import { compactNumber, moneyTotal } from '../format.ts';
import { subjectLink } from '../route.ts';
import { AlertBadge } from './alerts.tsx';
import { Risk, Sparkline } from './figures.tsx';
import { Table } from './table.tsx';

/** The first reason is the finding, and the others support it in small print. */
export const Reasons = ({ reasons: [finding, ...rest] }: { reasons: string[] }): ReactNode =>
  finding && (
    <p>
      {finding}.{' '}
      {rest.map((reason) => (
        <small key={reason}>{reason}. </small>
      ))}
    </p>
  );

function SubjectCell({ call }: { call: DetailedCall }): ReactNode {
  const { source, unit_id, advertiser_id, advertiser_name, owner, alert, reasons } = call;
  const advertiser = unit_id && unit_id !== advertiser_id && (advertiser_name ?? advertiser_id);
  return (
    <div className="who">
      <a href={subjectLink(unit_id ? 'unit' : 'advertiser', getSubjectId(call), source)}>{getSubjectName(call)}</a>{' '}
      {alert && <AlertBadge state={alert} />}
      <small>{[advertiser, owner].filter(Boolean).join(' · ')}</small>
      <div className="narrow">
        <Reasons reasons={reasons} />
      </div>
    </div>
  );
}

export function CallTable({ rows, empty }: { rows: DetailedCall[]; empty: ReactNode }): ReactNode {
  const renderLoss = ({ loss_at_risk, baseline }: DetailedCall): ReactNode => (
    <>
      <b>{moneyTotal(loss_at_risk)}</b> <small>of {compactNumber(baseline)}</small>
    </>
  );
  return (
    <div className="calls">
      <Table
        label="calls"
        rows={rows}
        empty={empty}
        columns={[
          [rows.every(({ unit_id }) => unit_id) ? 'Unit' : 'Advertiser', (call) => <SubjectCell call={call} />],
          ['Spend, 8 weeks', ({ trend }) => <Sparkline values={trend} />, 'extra'],
          rows.some(({ fall_risk }) => fall_risk !== null) && [
            'Fall risk',
            (call) => <Risk value={call.fall_risk} high={call.worth_call} />,
            'figure',
          ],
          ['Loss at risk', renderLoss, 'figure'],
          ['Why', ({ reasons }) => <Reasons reasons={reasons} />, 'extra'],
        ]}
      />
    </div>
  );
}
