/** Renders the rollout and its live tests as text for the terminal. */
import { formatCount, formatPercent } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { METRIC_NAMES, METRICS, type Metric } from '../metrics.ts';
import { formatChange, formatChangeWithInterval } from '../render.ts';
import type { Expectations } from './guardrail.ts';
import type { LiveTest, RolloutReport } from './jobs.ts';
import { describeStanding, SPLIT_MEANINGS } from './splits.ts';

function formatResult({ experiment, share }: LiveTest, metric: Metric): string {
  const ratio = experiment.ratios[metric];
  if (share === 1) return 'no comparison';
  return ratio ? formatChangeWithInterval(ratio) : 'too little data';
}

function renderTest(test: LiveTest, expected: Expectations, guardrail: number): string {
  const { auctions, markets } = test.experiment;
  const period = test.until ? `from ${test.since} to ${test.until}` : `since ${test.since}`;
  const rows = METRICS.map((metric) => ({
    Metric: METRIC_NAMES[metric],
    'Against GSP (always-valid 95% interval)': formatResult(test, metric),
    ...(!test.until && {
      'Pulled back below': expected[metric] ? formatChange((1 - guardrail) * expected[metric]) : '',
    }),
  }));
  return joinParagraphs(
    `Test ${test.test}, of ${test.mechanism ?? 'the champion'}, split by ${test.split}, ${period}.\n${SPLIT_MEANINGS[test.split]}`,
    test.split !== 'request' &&
      test.settled_at !== test.since &&
      (test.measures_rollout
        ? `Auctions before ${test.settled_at} are left out, since bidders were still settling.`
        : `Bidders need until ${test.settled_at} to settle, so these are early figures.`),
    test.split !== 'request' && !test.until && 'Scheduled retraining waits until this test ends.',
    `The champion ran ${formatCount(auctions.learned)} auctions and explored in ${formatCount(auctions.explored)}. ` +
      `GSP ran ${formatCount(auctions.gsp)}.${markets ? ` They had ${markets.learned} and ${markets.gsp} markets.` : ''}`,
    formatTable(rows),
  );
}

export function renderRollout(report: RolloutReport): string {
  const { champion, share, guardrail, pulled_back, reason, expected, tests } = report;
  if (!champion) return 'GSP runs every auction: there is no learned mechanism yet. Run: adkeep auction train';
  const test = tests.find((one) => one.share < 1);
  return joinParagraphs(
    share === 0
      ? `${champion} runs in shadow, and GSP runs every auction.`
      : `${champion} runs ${formatPercent(share, 1)} of auctions.`,
    pulled_back && `The guardrail took the share back. ${reason ?? 'Revenue fell.'}`,
    share === 1 && 'No auction is left to GSP, so there is no A/B test and NO GUARDRAIL. A share of 0.95 keeps both.',
    test && renderTest(test, expected, guardrail),
  );
}

export function renderTests(tests: LiveTest[]): string {
  if (tests.length === 0) return 'No live test has run yet. Start one with: adkeep auction share 0.5 --split budget';
  const formatMinute = (time: string | null): string => time?.slice(0, 16).replace('T', ' ') ?? 'running';
  return formatTable(
    tests.map((test) => ({
      Test: String(test.test),
      Mechanism: test.mechanism ?? 'unknown',
      Split: `${formatPercent(test.share)} by ${test.split}`,
      'From (UTC)': formatMinute(test.since),
      To: formatMinute(test.until),
      Revenue: formatResult(test, 'rpm'),
      Sales: formatResult(test, 'gpm'),
      Standing: describeStanding(test),
    })),
  );
}
