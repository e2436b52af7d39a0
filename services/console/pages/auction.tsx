/** The page that compares the learned auction with GSP: its frontier, its A/B test and its audit. */
import type { ReactNode } from 'react';
import { METRIC_NAMES, METRICS } from '../../../lib/auction/metrics.ts';
import type { LiveTest, RolloutReport } from '../../../lib/auction/rollout/jobs.ts';
import { describeStanding, SPLIT_MEANINGS } from '../../../lib/auction/rollout/splits.ts';
import type { Audit } from '../../../lib/auction/training/audit.ts';
import type { Frontier } from '../../../lib/auction/training/frontier.ts';
import type { Estimate } from '../../../lib/base/statistics/intervals.ts';
import { post, useApiQuery } from '../api.ts';
import { Chart, type Series } from '../components/chart.tsx';
import { Intervals, Stat, Stats } from '../components/figures.tsx';
import { ActionButton, Card, EmptyState, Notice, Page, QueryBoundary, Select } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { count, decimal, type Format, finePercent, percent, percentChange, time } from '../format.ts';
import { useRoute } from '../route.ts';

type Report = RolloutReport & { audit: Audit | null; frontier: { curves: Frontier } | null };

const formatLift: Format = (ratio) => percentChange(ratio == null ? ratio : ratio - 1);

function FrontierCard({ curves }: { curves: Frontier }): ReactNode {
  const { query, change } = useRoute();
  const curve = curves.find(({ metric }) => metric === query.metric) ?? curves.at(-1);
  const series = (name: 'learned' | 'gsp' | 'ugsp', label: string, color: number): Series => {
    return { label, color, kind: 'linked', points: curve?.[name].map(({ rpm, other }) => [rpm, other]) ?? [] };
  };
  const options = curves.map(({ metric }): [string, string] => [metric, METRIC_NAMES[metric]]);
  return (
    <Card
      title="What can be had"
      description="Each mechanism's best trades with revenue, estimated from the logs. Up and to the right is better."
      actions={
        <>
          {curve && (
            <Select label="Against" value={curve.metric} options={options} onChange={(metric) => change({ metric })} />
          )}
          <ActionButton action={() => post('auction/frontier')}>{curve ? 'Trace again' : 'Trace it'}</ActionButton>
        </>
      }
    >
      {curve ? (
        <Chart
          label={`${METRIC_NAMES[curve.metric]} against revenue`}
          series={[series('learned', 'Learned', 1), series('gsp', 'GSP', 2), series('ugsp', 'uGSP', 4)]}
          x={{ title: 'Revenue', format: formatLift }}
          y={{ title: METRIC_NAMES[curve.metric], format: formatLift }}
          height={340}
        />
      ) : (
        <EmptyState title="Not traced yet">It takes about a minute.</EmptyState>
      )}
    </Card>
  );
}

const listAuditChecks = (audit: Audit): string[][] => [
  ['A higher bid always ranks higher (Tm)', decimal(audit.monotonicity), '1.00'],
  ['Price over the lowest winning bid (PER)', decimal(audit.price_error_ratio), '1.00'],
  ['Honest bids do best (i-SIC)', decimal(audit.incentive_compatibility.value), '1.00 with one slot'],
  ['Winners content with their slot', percent(audit.symmetric_nash.holds), '100%'],
  ['Value that advertisers keep', percent(audit.advertisers.kept), '100%'],
  ['Advertisers who lose more than allowed', percent(audit.advertisers.share_below), '0%'],
];

function LiveTestCard({ test }: { test?: LiveTest }): ReactNode {
  if (!test) {
    return (
      <Card title="Live test">
        <EmptyState title="Not started">
          It starts when an operator gives the learned auction a share of traffic.
        </EmptyState>
      </Card>
    );
  }
  const { split, since, measures_rollout, settled_at, experiment } = test;
  return (
    <Card
      title={split === 'request' ? 'Live check, split by request' : `Live test, split by ${split}`}
      description={`Against GSP since ${time(since)}, with 95% intervals that hold however often you look. ${SPLIT_MEANINGS[split]}`}
    >
      {split !== 'request' && !measures_rollout && (
        <Notice tone="warn">Bidders need until {time(settled_at)} to settle, so these are early figures.</Notice>
      )}
      <Intervals
        format={formatLift}
        zero={1}
        rows={METRICS.map((metric) => [METRIC_NAMES[metric], experiment.ratios[metric]])}
      />
    </Card>
  );
}

const formatResult = (ratio: Estimate | null): string =>
  ratio ? `${formatLift(ratio.value)} (${formatLift(ratio.low)} to ${formatLift(ratio.high)})` : formatLift(null);

const RecentTestsCard = ({ tests }: { tests: LiveTest[] }): ReactNode => (
  <Card title="Recent tests" description="Each test has one mechanism. A new share, split or champion starts the next.">
    <Table
      label="tests"
      rows={tests}
      columns={[
        ['Mechanism', ({ mechanism }) => mechanism ?? 'unknown', 'extra'],
        ['Split', ({ share, split }) => `${percent(share)} by ${split}`],
        ['From', ({ since }) => time(since), 'extra'],
        ['To', ({ until }) => (until ? time(until) : 'running'), 'extra'],
        ['Revenue', ({ experiment }) => formatResult(experiment.ratios.rpm), 'figure'],
        ['Sales', ({ experiment }) => formatResult(experiment.ratios.gpm), 'figure extra'],
        ['Standing', describeStanding],
      ]}
    />
  </Card>
);

function Rollout(report: Report): ReactNode {
  const { champion, share, guardrail, expected, pulled_back, reason, experiment, tests, audit, frontier } = report;
  const { auctions, ratios } = experiment;
  const watched = METRICS.filter((metric) => expected[metric]).map((metric) => METRIC_NAMES[metric].toLowerCase());
  if (!champion) {
    return (
      <EmptyState title="No auction has been learned yet">
        Plain GSP runs every auction. Once auction logs are <a href="#/upload">uploaded</a> or sent, adkeep learns from
        them by itself.
      </EmptyState>
    );
  }
  return (
    <>
      {pulled_back && <Notice tone="warn">The guardrail gave all traffic back to GSP. {reason}</Notice>}
      {share === 1 && (
        <Notice tone="warn">No auction is left to GSP, so there is no comparison and no guardrail.</Notice>
      )}
      <Stats>
        <Stat label="Share of traffic" value={finePercent(share)}>
          {share > 0 ? 'Run by the learned auction' : 'It runs only in shadow'}
        </Stat>
        <Stat
          label={tests[0]?.split === 'request' ? 'Revenue against GSP, as a check' : 'Revenue against GSP'}
          value={formatLift(ratios.rpm?.value)}
        >
          {ratios.rpm
            ? `Between ${formatLift(ratios.rpm.low)} and ${formatLift(ratios.rpm.high)}`
            : 'Too early to tell'}
        </Stat>
        <Stat label="Auctions in the test" value={count(auctions.learned + auctions.gsp)}>
          {count(auctions.gsp)} of them by GSP
        </Stat>
        <Stat label="Guardrail" value={percentChange(-guardrail)}>
          GSP takes over at this shortfall in {new Intl.ListFormat('en', { type: 'disjunction' }).format(watched)}
        </Stat>
      </Stats>
      <FrontierCard curves={frontier?.curves ?? []} />
      <div className="halves">
        <LiveTestCard test={tests.find((test) => test.share < 1)} />
        <Card
          title="Audit"
          description={audit && `Whether its prices are fair, on the newest ${count(audit.auctions)} auctions.`}
          actions={<ActionButton action={() => post('auction/audit')}>Audit now</ActionButton>}
        >
          <Table
            label="checks"
            rows={audit ? listAuditChecks(audit) : []}
            empty={<EmptyState title="Not audited yet">It takes a few seconds.</EmptyState>}
            columns={[
              ['Check', ([name]) => name],
              ['Result', ([, result]) => <b>{result}</b>, 'figure'],
              ['Ideal', ([, , ideal]) => ideal, 'figure extra'],
            ]}
          />
        </Card>
      </div>
      {tests.length > 0 && <RecentTestsCard tests={tests} />}
    </>
  );
}

export const AuctionPage = (): ReactNode => (
  <Page title="Auction" description="The learned auction beside the standard ones, GSP and uGSP.">
    <QueryBoundary query={useApiQuery<Report>('auction', { refreshSeconds: 10 })}>
      {(report) => <Rollout {...report} />}
    </QueryBoundary>
  </Page>
);
