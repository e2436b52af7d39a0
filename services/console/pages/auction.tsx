/** The page that compares the learned auction with GSP: its forecast, its frontier, its A/B test and its audit. */
import type { ReactNode } from 'react';
import { METRIC_NAMES, METRICS } from '../../../lib/auction/metrics.ts';
import type { AuctionReport } from '../../../lib/auction/report-jobs.ts';
import type { LiveTest } from '../../../lib/auction/rollout/jobs.ts';
import { describeStanding, SPLIT_MEANINGS } from '../../../lib/auction/rollout/splits.ts';
import type { Audit } from '../../../lib/auction/training/audit.ts';
import type { Estimate } from '../../../lib/base/statistics/intervals.ts';
import { post, startWork, useApiQuery } from '../api.ts';
import { Allowed } from '../components/actor.tsx';
import { Chart, type Series } from '../components/chart.tsx';
import { Intervals, Stat, Stats } from '../components/figures.tsx';
import { ActionForm } from '../components/forms.tsx';
import { ActionButton, Card, EmptyState, Notice, Page, QueryBoundary, Select } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { count, decimal, type Format, finePercent, percent, percentChange, time } from '../format.ts';
import { useRoute } from '../route.ts';
import { AuctionControls } from './auction-controls.tsx';

const formatLift: Format = (ratio) => percentChange(ratio == null ? ratio : ratio - 1);

const MetricIntervals = ({ ratios }: Pick<LiveTest['experiment'], 'ratios'>): ReactNode => (
  <Intervals format={formatLift} zero={1} rows={METRICS.map((metric) => [METRIC_NAMES[metric], ratios[metric]])} />
);

const ForecastCard = ({ champion, forecast }: AuctionReport): ReactNode => (
  <Card
    title="Forecast for the mechanism in use"
    description={
      forecast &&
      `What ${champion} would change in a full rollout, once bidders have settled, against the mechanism that wrote the logs. ` +
        `Estimated on ${time(forecast.trained_at)} from ${count(forecast.held_out)} unseen auctions, with 95% intervals.`
    }
  >
    {forecast ? (
      <MetricIntervals {...forecast} />
    ) : (
      <EmptyState title="No forecast">
        This mechanism was trained by an earlier release. The next one will have a forecast.
      </EmptyState>
    )}
  </Card>
);

function FrontierCard({ frontier, forecast }: AuctionReport): ReactNode {
  const curves = frontier?.curves ?? [];
  const { query, change } = useRoute();
  const curve = curves.find(({ metric }) => metric === query.metric) ?? curves.at(-1);
  const series = (name: 'learned' | 'gsp' | 'ugsp', label: string, color: number): Series => {
    return { label, color, kind: 'linked', points: curve?.[name].map(({ rpm, other }) => [rpm, other]) ?? [] };
  };
  const inUse: Series = {
    label: 'In use (forecast)',
    color: 3,
    kind: 'marker',
    points: curve && forecast ? [[forecast.ratios.rpm.value, forecast.ratios[curve.metric].value]] : [],
  };
  const options = curves.map(({ metric }): [string, string] => [metric, METRIC_NAMES[metric]]);
  return (
    <Card
      title="What can be had"
      description={
        frontier &&
        `Each mechanism's best trades with revenue, as of ${time(frontier.time)}. Up and to the right is better.`
      }
      actions={
        curve && (
          <Select label="Against" value={curve.metric} options={options} onChange={(metric) => change({ metric })} />
        )
      }
    >
      {curve ? (
        <Chart
          label={`${METRIC_NAMES[curve.metric]} against revenue`}
          series={[series('learned', 'Learned', 1), series('gsp', 'GSP', 2), series('ugsp', 'uGSP', 4), inUse]}
          x={{ title: 'Revenue', format: formatLift }}
          y={{ title: METRIC_NAMES[curve.metric], format: formatLift }}
          height={340}
        />
      ) : (
        <EmptyState title="Not traced yet">It takes some seconds.</EmptyState>
      )}
      <Allowed role="admin">
        <ActionForm
          job="frontier"
          action={(_, onProgress) => startWork('auction/frontier', onProgress)}
          buttons={{ trace: curve ? 'Trace again' : 'Trace it' }}
        />
      </Allowed>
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
          It starts when an admin gives the learned auction a share of traffic.
        </EmptyState>
      </Card>
    );
  }
  const kind = test.split === 'request' ? 'check' : 'test';
  const { split, since, until, measures_rollout, settled_at, experiment } = test;
  return (
    <Card
      title={`${until ? 'Ended' : 'Live'} ${kind}, split by ${split}`}
      description={`${test.mechanism ?? 'The learned auction'} against GSP from ${time(since)} to ${until ? time(until) : 'now'}, with 95% intervals that hold however often you look. ${SPLIT_MEANINGS[split]}`}
    >
      {split !== 'request' && !measures_rollout && (
        <Notice tone="warn">
          {until ? 'It ended before bidders had settled' : `Bidders need until ${time(settled_at)} to settle`}, so these
          are early figures.
        </Notice>
      )}
      <MetricIntervals {...experiment} />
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

function TrafficStats({ share, guardrail, expected, experiment, tests }: AuctionReport): ReactNode {
  const { auctions, ratios } = experiment;
  const watched = METRICS.filter((metric) => expected[metric]).map((metric) => METRIC_NAMES[metric].toLowerCase());
  const isTesting = share > 0 && share < 1;
  return (
    <Stats>
      <Stat label="Share of traffic" value={finePercent(share)}>
        {share > 0 ? 'Run by the learned auction' : 'It runs only in shadow'}
      </Stat>
      {isTesting && (
        <>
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
        </>
      )}
      {share === 1 ? (
        <Stat label="Guardrail" value="None">
          No auction is left to GSP to compare with
        </Stat>
      ) : (
        <Stat label={isTesting ? 'Guardrail' : 'Guardrail of the next test'} value={percentChange(-guardrail)}>
          GSP takes over at this shortfall in {new Intl.ListFormat('en', { type: 'disjunction' }).format(watched)}
        </Stat>
      )}
    </Stats>
  );
}

const AuditCard = ({ audit }: AuctionReport): ReactNode => (
  <Card
    title="Audit"
    description={
      audit &&
      `Whether the prices of ${audit.mechanism} are fair, on ${count(audit.auctions)} auctions up to ${time(audit.time)}.`
    }
    actions={
      <Allowed role="admin">
        <ActionButton action={() => post('auction/audit')}>Audit now</ActionButton>
      </Allowed>
    }
  >
    <Table
      label="checks"
      rows={audit ? listAuditChecks(audit) : []}
      empty={<EmptyState title="The mechanism in use has not been audited">It takes a few seconds.</EmptyState>}
      columns={[
        ['Check', ([name]) => name],
        ['Result', ([, result]) => <b>{result}</b>, 'figure'],
        ['Ideal', ([, , ideal]) => ideal, 'figure extra'],
      ]}
    />
  </Card>
);

const Standing = (report: AuctionReport): ReactNode => (
  <>
    {report.pulled_back && <Notice tone="warn">The guardrail gave all traffic back to GSP. {report.reason}</Notice>}
    <div className="halves">
      <ForecastCard {...report} />
      <LiveTestCard test={report.tests.find((test) => test.share < 1)} />
    </div>
    <TrafficStats {...report} />
  </>
);

const NO_MECHANISM = (
  <EmptyState title="No auction has been learned yet">
    Plain GSP runs every auction. Once auction logs are uploaded or sent, adkeep learns from them by itself.
  </EmptyState>
);

export const AuctionPage = (): ReactNode => (
  <Page title="Auction" description="The learned auction beside the standard ones, GSP and uGSP.">
    <QueryBoundary query={useApiQuery<AuctionReport>('auction', { refreshSeconds: 10 })}>
      {(report) => (
        <>
          {report.champion ? <Standing {...report} /> : NO_MECHANISM}
          <Allowed role="admin">
            <AuctionControls {...report} />
          </Allowed>
          {report.champion && <FrontierCard {...report} />}
          {report.tests.length > 0 && <RecentTestsCard tests={report.tests} />}
          {report.champion && <AuditCard {...report} />}
        </>
      )}
    </QueryBoundary>
  </Page>
);
