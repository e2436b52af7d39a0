/** Every chart with axes: uPlot draws it, and the same figures can be opened as a table. */
import { type ReactNode, useEffect, useRef, useState } from 'react';
import uPlot from 'uplot';
import { count, type Format, shortDay } from '../format.ts';
import { Table } from './table.tsx';

export type Point = [x: number, y: number | null, note?: string];

export interface Series {
  label: string;
  points: Point[];
  /** One of the stylesheet's `--series-N`. 0 is grey. */
  color: number;
  /** `events` sit in a lane above the figures, and their y is the lane's number. */
  kind?: 'line' | 'area' | 'dashed' | 'linked' | 'dots' | 'marker' | 'bars' | 'events';
}

interface ChartProps {
  label: string;
  series: Series[];
  /** Without it, x is a day. */
  x?: { title: string; format: Format };
  y: { title?: string; format: Format; range?: [number | null, number | null] };
  /** The first and last day, for charts that are read one above the other. */
  days?: [number, number];
  height?: number;
}

const POINT_SIZES: Record<string, number> = { dots: 5, marker: 15 };
const DARK = matchMedia('(prefers-color-scheme: dark)');
const css = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name);

function buildSeriesStyle({ color, kind = 'line' }: Series): uPlot.Series {
  const stroke = css(`--series-${color}`);
  const isLine = !['dots', 'marker', 'events'].includes(kind);
  return {
    stroke,
    width: 1.75,
    points: { show: !isLine || kind === 'linked', size: POINT_SIZES[kind] ?? 7, width: 0, fill: stroke },
    ...(!isLine && { paths: () => null }),
    ...(kind === 'area' && { fill: () => `${stroke()}1f` }),
    ...(kind === 'dashed' && { dash: [5, 5], width: 1.25 }),
    ...(kind === 'bars' && {
      paths: uPlot.paths.bars?.({ size: [0.6, 24] }),
      width: 0,
      fill: () => stroke() + (color ? '' : '55'),
    }),
    ...(kind === 'events' && { scale: 'lanes' }),
  };
}

function buildPlotOptions({ series, x, y, days, height = 240 }: ChartProps): uPlot.Options {
  const font = `12px ${css('font-family')()}`;
  const axis = (format: (value: number) => string, label?: string): uPlot.Axis => ({
    font,
    label,
    labelFont: font,
    stroke: css('--muted'),
    ticks: { show: false },
    grid: { stroke: css('--line'), width: 1 },
    values: (_, ticks) => ticks.map(format),
  });
  const headroom = series.some(({ kind }) => kind === 'events') ? 0.3 : 0.08;
  const padded = (low: number, high: number, above: number): [number, number] => {
    const width = high - low || Math.abs(high) || 1;
    return [low - 0.04 * width, high + above * width];
  };
  const margin = (span: number): number => Math.max(1, 0.04 * span);
  const yRange: uPlot.Range.Function = (_, least, most) => {
    const [low, high] = padded(y.range?.[0] ?? least, most, headroom);
    return [y.range?.[0] ?? low, y.range?.[1] ?? high];
  };
  return {
    width: 0,
    height,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { x: !x, y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: {
        time: false,
        range: (_, least, most) =>
          days ?? (x ? padded(least, most, 0.04) : [least - margin(most - least), most + margin(most - least)]),
      },
      y: { range: yRange },
      lanes: { range: [16, -0.3] },
    },
    axes: [
      x
        ? { ...axis(x.format, x.title), size: 28 }
        : { ...axis(shortDay), size: 28, space: 64, incrs: [1, 2, 7, 14, 28, 91, 364], grid: { show: false } },
      { ...axis(y.format, y.title), size: 52, space: 36 },
    ],
    series: [{}, ...series.map(buildSeriesStyle)],
  };
}

type Entry = { series: Series; point: Point };

/** Everything on the day under the pointer or, where x is no day, the nearest point. */
function pointedAt(plot: uPlot, entries: Entry[], isDaily: boolean): Entry[] {
  const { left = -1, top = -1 } = plot.cursor;
  if (left < 0) return [];
  const distances = entries.map(({ point: [x, y] }) =>
    Math.hypot(plot.valToPos(x, 'x') - left, isDaily ? 0 : plot.valToPos(y ?? 0, 'y') - top),
  );
  const least = Math.min(40, ...distances);
  const nearest = entries.filter((_, index) => distances[index] === least);
  return [...new Map(nearest.map((entry) => [entry.series, entry])).values()];
}

const Key = ({ series }: { series: Series }): ReactNode => (
  <span className={`key ${series.kind}`} style={{ color: `var(--series-${series.color})` }} />
);

const TABLE_STEP = 1000;

export function Chart(props: ChartProps): ReactNode {
  const { label, x, y, height = 240 } = props;
  const series = props.series.filter(({ points }) => points.length > 0);
  const entries = series.flatMap((one) => one.points.map((point) => ({ series: one, point })));
  const holder = useRef<HTMLDivElement>(null);
  const [tip, setTip] = useState<{ entries: Entry[]; left: number }>();
  const [tableLength, setTableLength] = useState(TABLE_STEP);
  const [isTable, setIsTable] = useState(false);

  // It is drawn again only when what it shows has changed.
  useEffect(() => {
    const element = holder.current;
    if (!element || series.length === 0) return;
    const tables = series.map(({ points }): uPlot.AlignedData => {
      const sorted = points.toSorted(([a], [b]) => a - b);
      return [sorted.map(([x]) => x), sorted.map(([, y]) => y)];
    });
    const onCursor = (plot: uPlot): void =>
      setTip({ entries: pointedAt(plot, entries, !x), left: plot.over.offsetLeft + (plot.cursor.left ?? 0) });
    const options = {
      ...buildPlotOptions({ ...props, series }),
      width: element.clientWidth,
      hooks: { setCursor: [onCursor] },
    };
    const plot = new uPlot(options, uPlot.join(tables), element);
    const redraw = (): void => plot.setSize({ width: element.clientWidth, height });
    const observer = new ResizeObserver(redraw);
    observer.observe(element);
    DARK.addEventListener('change', redraw);
    return () => {
      observer.disconnect();
      DARK.removeEventListener('change', redraw);
      plot.destroy();
    };
  }, [JSON.stringify(props)]);

  const xText = x?.format ?? shortDay;
  const yText = ({ point }: Entry): string => point[2] ?? y.format(point[1]);
  const isOnTheRight = tip && tip.left > (holder.current?.clientWidth ?? 0) / 2;
  return (
    <div className="chart">
      <div ref={holder} role="img" aria-label={label} style={{ height }} />
      {tip?.entries[0] && (
        <div className={isOnTheRight ? 'tip flipped' : 'tip'} style={{ left: tip.left }}>
          <b>{[x?.title, xText(tip.entries[0].point[0])].filter(Boolean).join(': ')}</b>
          {tip.entries.map((entry) => (
            <p key={entry.series.label}>
              <Key series={entry.series} /> {entry.series.label}: {yText(entry)}
            </p>
          ))}
        </div>
      )}
      <div className="row legend">
        {series.map((one) => (
          <span key={one.label}>
            <Key series={one} /> {one.label}
          </span>
        ))}
        <button type="button" className="quiet" aria-expanded={isTable} onClick={() => setIsTable(!isTable)}>
          As a table
        </button>
      </div>
      {isTable && (
        <Table
          label={label}
          rows={entries.slice(0, tableLength)}
          columns={[
            ['Series', ({ series }) => series.label],
            [x?.title ?? 'Day', ({ point }) => xText(point[0])],
            [y.title ?? 'Value', yText, 'figure'],
          ]}
        />
      )}
      {isTable && entries.length > tableLength && (
        <button type="button" onClick={() => setTableLength(tableLength + TABLE_STEP)}>
          Show more: these are {count(tableLength)} of {count(entries.length)} rows
        </button>
      )}
    </div>
  );
}
