import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { findCentroids, nameSegments } from '../../../lib/churn/intent/clustering.ts';
import { readTags } from '../../../lib/churn/intent/read-tags.ts';
import { rankTags, toObjective } from '../../../lib/churn/intent/recommend.ts';
import { GOALS } from '../../../lib/simulator/advertisers/intents.ts';
import { Marketplace } from '../../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../../support/adkeep.ts';
import { startServer } from '../../support/server.ts';

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

function file(text) {
  const path = join(temporaryFolder(), 'tags.csv');
  writeFileSync(path, text);
  return path;
}

const TAGS = [
  { tag: 'clicky', pctr: 0.08, pcvr: 0.02, pcost: 1 },
  { tag: 'cheap', pctr: 0.02, pcvr: 0.02, pcost: 0.4 },
  { tag: 'buyers', pctr: 0.02, pcvr: 0.1, pcost: 1 },
];
const TAGS_CSV = `tag,pctr,pcvr,pcost\n${TAGS.map((tag) => Object.values(tag).join()).join('\n')}`;

test.each([
  [{ ctr: 1 }, 'clicky'],
  [{ cpc: -1 }, 'cheap'],
  [{ roi: 1 }, 'buyers'],
  [{ cpa: -1 }, 'buyers'],
  [{ impressions: 1 }, 'cheap'],
])('the intent %o puts "%s" first', (intent, best) => {
  expect(rankTags(toObjective(intent), TAGS)[0].tag).toBe(best);
});

test('a predicted rate of zero still gets a score', () => {
  const tags = TAGS.map((tag, index) => ({ ...tag, pcvr: 0, pcost: index }));
  expect(rankTags(toObjective({ roi: 1 }), tags).every(({ score }) => Number.isFinite(score))).toBe(true);
});

test('a file of tags reads alike however a spreadsheet saved it, and a bad row is named', async () => {
  const saved =
    '\ufeffCandidates\r\nPCost;Tag;pCTR;pCVR\r\n1,00 €;clicky;8%;0,02\r\n\r\n0,4;cheap;2,0%;0,02\r\n1;buyers;0,02;10%';
  expect(await readTags(file(saved))).toEqual(TAGS);
  await expect(readTags(file(`${TAGS_CSV}\nodd,3,0.1,1`))).rejects.toThrow(/line 5: pctr: 3 is above 1/);
  await expect(readTags(file('tag,pctr\na,0.1'))).rejects.toThrow(/lacks pcvr, pcost/);
});

test('segments are named by how they differ from the market, and identical intents make one', () => {
  const centres = [
    [5, -3],
    [5.5, -1],
    [4, -0.5],
  ];
  expect(nameSegments(centres, [5, -1], ['roi', 'cpc']).map(({ name }) => name)).toEqual([
    'Sensitive to price',
    'Sensitive to return',
    'Less sensitive than most',
  ]);
  expect(findCentroids(new Array(30).fill([1, 2]))).toEqual([[1, 2]]);
});

async function trainedOn(advertisers, days) {
  const adkeep = commandLine();
  const { files } = await adkeep.json(
    'simulate',
    temporaryFolder(),
    '--advertisers',
    `${advertisers}`,
    '--days',
    `${days}`,
  );
  await adkeep.json('run', files.reports.path, files.actions.path);
  const { stdout } = await adkeep.run('score', '--format', 'jsonl');
  const scores = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return { adkeep, scores: scores.filter((score) => score.still_spending) };
}

describe('on a market with planted intents', () => {
  const market = new Marketplace({ advertisers: 400 });
  let adkeep: ReturnType<typeof commandLine>;
  let scores = [];
  let kindOf: (unit) => string;
  beforeAll(async () => {
    ({ adkeep, scores } = await trainedOn(400, 80));
    for (let day = 0; day < 80; day++) market.step();
    const kinds = new Map(market.truth().map((truth) => [truth.advertiser_id, truth.kind]));
    kindOf = ({ advertiser_id }) => kinds.get(advertiser_id);
  });

  test('each planted kind gets a segment of its name, whose intent predicts better inside it than outside', async () => {
    const { segments, map } = await adkeep.json('intents', '--segments', '5');
    const names = GOALS.map((kind) => `Sensitive to ${kind}`);
    expect(segments.map(({ name }) => name).sort()).toEqual(names.sort());
    expect(map).toHaveLength(scores.length);
    expect(mean(map.map((point) => +segments[point.segment].name.endsWith(kindOf(point))))).toBeGreaterThan(0.7);
    expect(mean(segments.map(({ test }) => test.auc_inside - test.auc_outside))).toBeGreaterThan(0.03);
  });

  test('tags ranked by intent serve the planted intents better than tags ranked by click rate', () => {
    const gains = scores.flatMap(({ unit_id, intent }) => {
      const tags = market.candidateTags(unit_id);
      const byClickRate = tags.toSorted((a, b) => b.pctr - a.pctr);
      return tags.length > 0 ? rankTags(toObjective(intent), tags)[0].utility - byClickRate[0].utility : [];
    });
    expect(mean(gains)).toBeGreaterThan(0.08);
  });

  test('what-if and recommend answer alike by command and over HTTP', async () => {
    const { unit_id, churn_risk } = scores.toSorted((a, b) => a.intent.cpc - b.intent.cpc)[0];
    const dearer = await adkeep.json('what-if', unit_id, 'CPC=+50%', 'roi=usual');
    expect(dearer.actual.risk).toBeCloseTo(churn_risk, 5);
    expect(dearer.supposed.risk).toBeGreaterThan(dearer.actual.risk);
    expect(dearer.supposed.satisfaction).toBeLessThan(dearer.actual.satisfaction);
    const ranked = await adkeep.json('recommend', unit_id, file(TAGS_CSV));
    expect(ranked).toMatchObject({ intent_found: true, tags: [{ tag: 'cheap' }, {}, {}] });

    const server = await startServer(adkeep.data, { ADKEEP_READ_TOKEN: 'the-token-that-reads' });
    const ask = (route, body) => server.call('POST', `/v1/scores/${unit_id}/${route}`, body, 'the-token-that-reads');
    expect((await ask('what-if', { cpc: 1.5, roi: 'usual' })).body).toEqual(dearer);
    expect((await ask('recommend', { tags: TAGS })).body).toEqual(ranked);
    expect(await ask('what-if', { cpc: 'more' })).toMatchObject({
      status: 400,
      body: { message: expect.stringContaining('cpc') },
    });
    expect((await ask('recommend', { tags: [TAGS[0], { tag: 'x' }] })).body.message).toBe('tags[1].pctr is missing');
    const { segments, map } = await server.get('/v1/intents?segments=3');
    expect(segments).toHaveLength(3);

    // The answer that the server keeps must not outlive an erasure.
    const { advertiser_id } = map[0];
    const { body } = await server.call('DELETE', `/v1/advertisers/${advertiser_id}?progress=true`);
    const lines = body.trim().split('\n').map(JSON.parse);
    expect(lines).toContainEqual({ step: 'Erasing from reports', share: expect.any(Number) });
    expect(lines.at(-1).result).toMatchObject({ advertiser_id });
    const after = await server.get('/v1/intents?segments=3');
    expect(after.map.map((unit) => unit.advertiser_id)).not.toContain(advertiser_id);
    await server.stop();
  });
});

test('where the data cannot identify intent, every command says so and shows none', async () => {
  const { adkeep, scores } = await trainedOn(25, 45);
  const [{ unit_id }] = scores;
  for (const command of [['intents'], ['recommend', unit_id, file(TAGS_CSV)], ['what-if', unit_id, 'roi=2']]) {
    const { stdout } = await adkeep.run(...command);
    expect(stdout).toContain('No intent could be identified');
    expect(stdout).not.toContain('Sensitive');
  }
});
