/** Ways to show numbers that need no axis. */
import type { ReactNode } from 'react';
import type { Estimate } from '../../../lib/base/statistics/intervals.ts';
import { type Format, indicatorName, percent, probability, signed } from '../format.ts';

export const Stats = ({ children }: { children: ReactNode }): ReactNode => <dl className="stats">{children}</dl>;

export const Stat = ({ label, value, children }: { label: string; value: string; children?: ReactNode }): ReactNode => (
  <div>
    <dt>{label}</dt>
    <dd className="value">{value}</dd>
    <dd className="muted">{children}</dd>
  </div>
);

export const Risk = ({ value, high }: { value: number | null; high: boolean }): ReactNode => (
  <span className={high ? 'risk high' : 'risk'}>
    {probability(value)}
    <span className="track">
      <span style={{ width: percent(value ?? 0) }} />
    </span>
  </span>
);

export function Sparkline({ values }: { values: (number | null)[] }): ReactNode {
  const top = Math.max(...values.map(Number)) || 1;
  const points = values.flatMap((value, day) =>
    value === null ? [] : `${(96 * day) / (values.length - 1)},${26 - (24 * Math.max(0, value)) / top}`,
  );
  return (
    <svg className="sparkline" viewBox="0 0 96 28" role="img" aria-label={`Daily spend over ${values.length} days`}>
      <polygon points={`${points[0]?.split(',')[0] ?? 0},28 ${points.join(' ')} 96,28`} />
      <polyline points={points.join(' ')} />
    </svg>
  );
}

interface RangeRow {
  label: string;
  low: number;
  high: number;
  value?: number;
  text: ReactNode;
  tone: string;
}

/** Rows on one scale, with a line at `zero`. */
function RangeChart({ rows, zero, ends }: { rows: RangeRow[]; zero: number; ends: number[] }): ReactNode {
  const min = Math.min(zero, ...ends);
  const max = Math.max(zero, ...ends);
  const toX = (value: number): string => `${2 + (96 * (value - min)) / (max - min || 1)}%`;
  return (
    <dl className="spans">
      {rows.map(({ label, low, high, value, text, tone }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <svg className={tone} aria-hidden="true">
              <line className="zero" x1={toX(zero)} x2={toX(zero)} y2="100%" />
              {low < high && (
                <line className={value === undefined ? 'bar' : 'span'} x1={toX(low)} x2={toX(high)} y1="50%" y2="50%" />
              )}
              {value !== undefined && <circle cx={toX(value)} cy="50%" r="4.5" />}
            </svg>
          </dd>
          <dd className="figure">{text}</dd>
        </div>
      ))}
    </dl>
  );
}

interface WeightBarsProps {
  weights: Record<string, number>;
  limit: number;
  /** The weight at either end, which keeps several lists comparable. */
  scale?: number;
}

/** The heaviest weights, as bars to either side. */
export function WeightBars({ weights, limit, scale }: WeightBarsProps): ReactNode {
  const heaviest = Object.entries(weights)
    .filter(([, weight]) => weight !== 0)
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))
    .slice(0, limit);
  const end = scale ?? Math.abs(heaviest[0]?.[1] ?? 1);
  const rows = heaviest.map(([indicator, weight]) => ({
    label: indicatorName(indicator),
    low: Math.min(0, weight),
    high: Math.max(0, weight),
    text: signed(weight),
    tone: weight > 0 ? 'ours' : 'against',
  }));
  return <RangeChart rows={rows} zero={0} ends={[-end, end]} />;
}

/** Shares from zero, with ours first. */
export function ShareBars({ rows }: { rows: [label: string, share: number | null][] }): ReactNode {
  const bars = rows.map(([label, share], row) => ({
    label,
    low: 0,
    high: share ?? 0,
    text: percent(share),
    tone: row ? 'rival' : 'ours',
  }));
  return <RangeChart rows={bars} zero={0} ends={[1]} />;
}

interface IntervalsProps {
  rows: [label: string, estimate: Estimate | null][];
  format: Format;
  /** What no effect, or mere chance, would give. */
  zero?: number;
  /** The first row is ours and the others are its rivals. Otherwise a row is coloured by whether it clears `zero`. */
  rivals?: boolean;
}

/** Estimates with their 95% intervals. An estimate that had no data arrives as nulls, since JSON has no NaN. */
export function Intervals({ rows, format, zero = 0, rivals }: IntervalsProps): ReactNode {
  const spans = rows.map(([label, estimate], row): RangeRow => {
    if (estimate?.value == null) return { label, low: zero, high: zero, text: 'Too little data', tone: 'plain' };
    const { value, low, high } = estimate;
    const tone = (rivals ? row === 0 : low > zero) ? 'ours' : !rivals && high < zero ? 'against' : 'plain';
    const text = (
      <>
        <b>{format(value)}</b> <small>{`${format(low)} to ${format(high)}`}</small>
      </>
    );
    return { label, ...estimate, text, tone };
  });
  return <RangeChart rows={spans} zero={zero} ends={spans.flatMap(({ low, high }) => [low, high])} />;
}
