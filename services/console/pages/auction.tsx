import type { ReactNode } from 'react';
import type { RolloutReport } from '../../../lib/auction/rollout/jobs.ts';
import type { Audit } from '../../../lib/auction/training/audit.ts';
import type { Frontier } from '../../../lib/auction/training/frontier.ts';
import { METRIC_NAMES, METRICS } from '../../../lib/auction/training/settings.ts';
import { post, useData } from '../api.ts';
import { change, count, decimal, type Format, finePercent, percent, time } from '../format.ts';
import { Chart, type Series } from '../parts/chart.tsx';
import { Intervals, Stat, Stats } from '../parts/figures.tsx';
import { Card, Do, Empty, Loaded, Notice, Page, Select } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';
import { useRoute } from '../route.ts';

type Report = RolloutReport & { audit: Audit | null; frontier: { curves: Frontier } | null };

const gain: Format = (ratio) => change(ratio == null ? ratio : ratio - 1);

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
      about="Each mechanism's best trades with revenue, estimated from the logs. Up and to the right is better."
      tools={
        <>
          {curve && (
            <Select label="Against" value={curve.metric} options={options} onChange={(metric) => change({ metric })} />
          )}
          <Do work={() => post('auction/frontier')}>{curve ? 'Trace again' : 'Trace it'}</Do>
        </>
      }
    >
      {curve ? (
        <Chart
          label={`${METRIC_NAMES[curve.metric]} against revenue`}
          series={[series('learned', 'Learned', 1), series('gsp', 'GSP', 2), series('ugsp', 'uGSP', 4)]}
          x={{ title: 'Revenue', format: gain }}
          y={{ title: METRIC_NAMES[curve.metric], format: gain }}
          height={340}
        />
      ) : (
        <Empty title="Not traced yet">It takes about a minute.</Empty>
      )}
    </Card>
  );
}

const checksOf = (audit: Audit): string[][] => [
  ['A higher bid always ranks higher (Tm)', decimal(audit.monotonicity), '1.00'],
  ['Price over the lowest winning bid (PER)', decimal(audit.price_error_ratio), '1.00'],
  ['Honest bids do best (i-SIC)', decimal(audit.incentive_compatibility.value), '1.00 with one slot'],
  ['Winners content with their slot', percent(audit.symmetric_nash.holds), '100%'],
  ['Value that advertisers keep', percent(audit.advertisers.kept), '100%'],
  ['Advertisers who lose more than allowed', percent(audit.advertisers.share_below), '0%'],
];

function Rollout({ champion, share, guardrail, since, pulled_back, experiment, audit, frontier }: Report): ReactNode {
  const { auctions, ratios } = experiment;
  if (!champion) {
    return (
      <Empty title="No auction has been learned yet">
        Plain GSP runs every auction. Once auction logs are <a href="#/upload">uploaded</a> or sent, adkeep learns from
        them by itself.
      </Empty>
    );
  }
  return (
    <>
      {pulled_back && <Notice tone="warn">Revenue fell past the guardrail, so all traffic went back to GSP.</Notice>}
      {share === 1 && (
        <Notice tone="warn">No auction is left to GSP, so there is no comparison and no guardrail.</Notice>
      )}
      <Stats>
        <Stat label="Share of traffic" value={finePercent(share)}>
          {share > 0 ? 'Run by the learned auction' : 'It runs only in shadow'}
        </Stat>
        <Stat label="Revenue against GSP" value={gain(ratios.rpm?.value)}>
          {ratios.rpm ? `Between ${gain(ratios.rpm.low)} and ${gain(ratios.rpm.high)}` : 'Too early to tell'}
        </Stat>
        <Stat label="Auctions in the test" value={count(auctions.learned + auctions.gsp)}>
          {count(auctions.gsp)} of them by GSP
        </Stat>
        <Stat label="Guardrail" value={change(-guardrail)}>
          At this fall in revenue, GSP takes over
        </Stat>
      </Stats>
      <FrontierCard curves={frontier?.curves ?? []} />
      <div className="halves">
        <Card
          title="Live A/B test"
          about={since && `The learned auction against GSP since ${time(since)}, with 95% intervals.`}
        >
          {since ? (
            <Intervals format={gain} zero={1} rows={METRICS.map((metric) => [METRIC_NAMES[metric], ratios[metric]])} />
          ) : (
            <Empty title="Not started">It starts when an operator gives the learned auction a share of traffic.</Empty>
          )}
        </Card>
        <Card
          title="Audit"
          about={audit && `Whether its prices are fair, on the newest ${count(audit.auctions)} auctions.`}
          tools={<Do work={() => post('auction/audit')}>Audit now</Do>}
        >
          <Table
            label="checks"
            rows={audit ? checksOf(audit) : []}
            empty={<Empty title="Not audited yet">It takes a few seconds.</Empty>}
            columns={[
              ['Check', ([name]) => name],
              ['Result', ([, result]) => <b>{result}</b>, 'figure'],
              ['Ideal', ([, , ideal]) => ideal, 'figure extra'],
            ]}
          />
        </Card>
      </div>
    </>
  );
}

export const Auction = (): ReactNode => (
  <Page title="Auction" about="The learned auction beside the standard ones, GSP and uGSP.">
    <Loaded from={useData<Report>('auction', { seconds: 10 })}>{(report) => <Rollout {...report} />}</Loaded>
  </Page>
);
