/** The five metrics that an auction is judged by. Each is counted per request. */

export const METRICS = ['rpm', 'ctr', 'acr', 'cvr', 'gpm'] as const;
export type Metric = (typeof METRICS)[number];
export type AuctionMetrics = Record<Metric, number>;

export const METRIC_NAMES: Record<Metric, string> = {
  rpm: 'Revenue',
  ctr: 'Clicks',
  acr: 'Add-to-carts',
  cvr: 'Conversions',
  gpm: 'Sales',
};

export const mapMetrics = <Value>(compute: (metric: Metric) => Value): Record<Metric, Value> =>
  Object.fromEntries(METRICS.map((metric) => [metric, compute(metric)])) as Record<Metric, Value>;

export const divideMetrics = (metrics: AuctionMetrics, baseline: AuctionMetrics): AuctionMetrics =>
  mapMetrics((metric) => metrics[metric] / baseline[metric]);

/** The value of a click apart from its price, given the value of one unit of each metric. */
export const valueOfClick = (
  values: AuctionMetrics,
  cartRate: number,
  conversionRate: number,
  saleAmount: number,
): number => values.ctr + values.acr * cartRate + conversionRate * (values.cvr + values.gpm * saleAmount);
