/** The call list as a table, with each row's trend, risk, loss and reasons. */
import type { ReactNode } from 'react';
import { getSubjectId, getSubjectName, OFF_LIST_LABELS } from '../../../lib/calls/list/call.ts';
import type { DetailedCall } from '../../../lib/calls/list/jobs.ts';
import { compactNumber, moneyTotal } from '../format.ts';
import { subjectLink } from '../route.ts';
import { AlertBadge } from './alerts.tsx';
import { Risk, Sparkline } from './figures.tsx';
import { Badge } from './layout.tsx';
import { Table } from './table.tsx';

/** The list is for choosing whom to call, so it leaves further reasons to the advertiser's page. */
const LISTED_REASONS = 3;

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

const renderReasons = ({ reasons }: DetailedCall): ReactNode => <Reasons reasons={reasons.slice(0, LISTED_REASONS)} />;

function SubjectCell({ call, showSource }: { call: DetailedCall; showSource: boolean }): ReactNode {
  const { source, unit_id, advertiser_id, advertiser_name, owner, alert, off_list } = call;
  const advertiser = unit_id && unit_id !== advertiser_id && (advertiser_name ?? advertiser_id);
  return (
    <div className="who">
      <a href={subjectLink(unit_id ? 'unit' : 'advertiser', getSubjectId(call), source)}>{getSubjectName(call)}</a>{' '}
      {alert && <AlertBadge state={alert} />} {off_list && <Badge>{OFF_LIST_LABELS[off_list]}</Badge>}
      <small>{[advertiser, owner, showSource && source].filter(Boolean).join(' · ')}</small>
      <div className="narrow">{renderReasons(call)}</div>
    </div>
  );
}

interface CallTableProps {
  rows: DetailedCall[];
  showSource: boolean;
  empty: ReactNode;
}

export function CallTable({ rows, showSource, empty }: CallTableProps): ReactNode {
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
          ['#', ({ rank }) => <span className="rank">{rank}</span>],
          [
            rows.every(({ unit_id }) => unit_id) ? 'Unit' : 'Advertiser',
            (call) => <SubjectCell call={call} showSource={showSource} />,
          ],
          ['Spend, 8 weeks', ({ trend }) => <Sparkline values={trend} />, 'extra'],
          [
            'Fall risk',
            (call) => call.fall_risk !== null && <Risk value={call.fall_risk} high={call.worth_call} />,
            'figure',
          ],
          ['Loss at risk', renderLoss, 'figure'],
          ['Why', renderReasons, 'extra'],
        ]}
      />
    </div>
  );
}
