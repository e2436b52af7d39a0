import { existsSync, readFileSync } from 'node:fs';
import { randomBinomial, randomLogNormal, randomPoisson } from 'd3-random';
import { expect, test } from 'vitest';
import { formatDay, parseDay } from '../../../lib/base/day.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { createOutageDetector } from '../../../lib/ingest/days/outage.ts';

/** The indexes of the days that are outages. */
function findHoles(counts: number[]) {
  const detect = createOutageDetector();
  return counts.flatMap((count, day) => (detect(day, count).isOutage ? [day] : []));
}

const days = (length: number, countOn: (day: number) => number) => Array.from({ length }, (_, day) => countOn(day));
const steady = (length: number, count: number) => days(length, () => count);

test('a day that loses most advertisers is an outage, and one that loses fewer is not', () => {
  expect(findHoles([...steady(10, 40), 8, 0, 40, 21, 40])).toEqual([10, 11]);
});

test('a few advertisers stopping is no outage, however steady they were', () => {
  for (const count of [1, 2, 4]) expect(findHoles([...steady(40, count), ...steady(20, 0), count])).toEqual([]);
});

test('a weekday that always rests is no outage, whichever day the data starts on', () => {
  for (let start = 0; start < 7; start++) {
    expect(findHoles(days(60, (day) => ((day + start) % 7 < 2 ? 0 : 500)))).toEqual([]);
  }
});

test('an outage that spans a weekend is one outage', () => {
  const counts = days(40, (day) => (day % 7 >= 5 || (day >= 24 && day <= 29) ? 3 : 200));
  expect(findHoles(counts)).toEqual([24, 25, 26, 27, 28, 29]);
});

test('the baseline follows growth, and is not moved by a spike', () => {
  expect(findHoles([...steady(20, 20), ...steady(20, 200), 30, 200])).toEqual([40]);
  expect(findHoles([...steady(20, 50), 400, ...steady(10, 50), 5, 50])).toEqual([31]);
});

test('a fall that lasts four weeks is the new size of the market, but silence never is', () => {
  expect(findHoles([...steady(20, 100), ...steady(50, 20)])).toEqual(days(28, (day) => 20 + day));
  expect(findHoles([...steady(20, 100), ...steady(50, 0)])).toHaveLength(50);
});

test('chance alone makes fewer than one day in 500 an outage, in small, steady and noisy markets', () => {
  const random = seededRandom(1);
  const mood = randomLogNormal.source(random)(0, 0.25);
  const markets = [
    randomPoisson.source(random)(8),
    randomPoisson.source(random)(25),
    randomBinomial.source(random)(12, 0.8),
    () => randomPoisson.source(random)(60 * mood())(),
  ];
  for (const market of markets) {
    const holes = days(40, () => findHoles(days(180, () => market())).length);
    expect(holes.reduce((sum, count) => sum + count) / (40 * 180)).toBeLessThan(1 / 500);
  }
});

test('losing nine in ten of 50 occasional advertisers is seen on the first day, nearly always', () => {
  const poisson = randomPoisson.source(seededRandom(2));
  const usual = poisson(50);
  const failing = poisson(5);
  const seen = days(200, () => findHoles([...days(21, () => usual()), failing()]).filter((day) => day === 21).length);
  expect(seen.filter(Boolean).length).toBeGreaterThan(190);
});

const PANELS = '../shared/data/panels';

function findHolesInPanel(name: string) {
  const spenders = new Map<number, Set<string>>();
  for (const line of readFileSync(`${PANELS}/${name}.csv`, 'utf8').trim().split('\n').slice(1)) {
    const [date, , advertiser, cost] = line.split(',');
    if (Number(cost) > 0) spenders.set(parseDay(date), (spenders.get(parseDay(date)) ?? new Set()).add(advertiser));
  }
  const first = Math.min(...spenders.keys());
  const last = Math.max(...spenders.keys());
  const counts = days(last - first + 1, (day) => spenders.get(first + day)?.size ?? 0);
  return findHoles(counts).map((day) => formatDay(first + day));
}

test.skipIf(!existsSync(PANELS))(
  'real panels have holes on holidays, and not on Saturdays or for one advertiser',
  () => {
    for (const name of ['display-ads', 'search-keywords', 'seller-reports']) expect(findHolesInPanel(name)).toEqual([]);
    const holes = findHolesInPanel('retail-customers');
    expect(holes).toEqual(expect.arrayContaining(['2010-12-28', '2011-04-22', '2011-05-30', '2011-08-29']));
    expect(holes.filter((date) => /^2011-(02|03|06|07|09|10|11)/.test(date))).toEqual([]);
  },
);
