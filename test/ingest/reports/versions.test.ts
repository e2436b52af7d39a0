import { partition } from 'es-toolkit';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NEVER } from '../../../lib/base/day.ts';
import { currentReportsSql, encodeReports } from '../../../lib/ingest/reports/store.ts';
import { forEachVersion, replayVersions, WHOLE_DAY } from '../../../lib/ingest/reports/versions.ts';
import { concatRows } from '../../../lib/platform/clickhouse/row-binary.ts';
import { executeAsAdmin, temporaryContext } from '../../support/context.ts';
import { report, START } from '../../support/records.ts';

const context = temporaryContext();

/** There are few distinct values, so that redeliveries, equal stamps and overlapping segments are all common. */
const anyRow = fc.record({
  segment: fc.constantFrom(WHOLE_DAY, WHOLE_DAY, 1, 2),
  reportedAt: fc.constantFrom(0, 0, 1000, 2000),
  cost: fc.integer({ min: 1, max: 3 }),
  known: fc.integer({ min: START, max: START + 4 }),
});
const anyStreamedRow = anyRow.map((row) => ({ fromFile: false, rows: [row] }));
/** A file's rows with the same segment and stamp are summed before they are stored. */
const anyFile = fc
  .uniqueArray(anyRow, { minLength: 1, maxLength: 3, selector: (row) => `${row.segment}/${row.reportedAt}` })
  .map((rows) => ({ fromFile: true, rows }));

/** All the versions of one unit-day, in order of arrival and then of stamp. */
const anyUnitDay = fc.array(fc.oneof(anyStreamedRow, anyFile), { minLength: 1, maxLength: 6 }).map((deliveries) =>
  deliveries.flatMap(({ fromFile, rows }, index) =>
    rows
      .toSorted((a, b) => a.reportedAt - b.reportedAt)
      .map((row) => ({
        ...row,
        fromFile,
        arrival: index + 1,
        content: row.reportedAt + 10 * row.segment + row.cost,
      })),
  ),
);

test('a restatement is current from the day on which it was known, and its redelivered original stays replaced', () => {
  const original = { segment: WHOLE_DAY, content: 1, arrival: 1, reportedAt: 0, fromFile: false, known: START };
  const restated = { ...original, content: 2, arrival: 2, known: START + 3 };
  expect([...replayVersions(START, [original, restated, { ...original, arrival: 3, known: START + 5 }])]).toEqual([
    [original, { knownFrom: START, knownUntil: START + 3 }],
    [restated, { knownFrom: START + 3, knownUntil: NEVER }],
  ]);
});

test('the columnar form, shortcut included, gives the same versions and periods as the rules', () => {
  const property = fc.property(anyUnitDay, (versions) => {
    const names = ['segment', 'content', 'arrival', 'reportedAt', 'fromFile'];
    const columns = Object.fromEntries(names.map((name) => [name, versions.map((version) => Number(version[name]))]));
    const table = { columns, order: Uint32Array.from(versions.keys()), getKnownDay: (row) => versions[row].known };
    const visited = new Map();
    forEachVersion(table, START, 0, versions.length, (row, knownFrom, knownUntil) =>
      visited.set(versions[row], { knownFrom, knownUntil }),
    );
    expect(visited).toEqual(replayVersions(START, versions));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('the SQL picks the same current versions as the rules, before and after a merge', async () => {
  const unitDays = fc.sample(anyUnitDay, { seed: 1, numRuns: 2000 });
  const encoded = unitDays.flatMap((versions, unit) =>
    versions.map(({ segment, reportedAt, cost, arrival, fromFile }) => {
      const row = report(0, `u${unit}`, cost, {
        segment: segment === WHOLE_DAY ? null : String(segment),
        reported_at: reportedAt ? new Date(reportedAt).toISOString() : null,
      });
      return encodeReports([row], { id: arrival, source: 'default', offset: fromFile ? 0 : undefined });
    }),
  );
  const expected = unitDays.flatMap((versions, unit) =>
    [...replayVersions(START, versions)]
      .filter(([, { knownUntil }]) => knownUntil === NEVER)
      .map(([{ segment, reportedAt, cost }]) => `u${unit}/${segment || ''}/${reportedAt}/${cost}`),
  );
  async function listCurrent() {
    const rows = await context.store.query<{ key: string }>(
      `SELECT concatWithSeparator('/', unit_id, segment, toString(toUnixTimestamp64Milli(reported_at)), toString(cost))
       AS key FROM ${currentReportsSql('true')}`,
    );
    return rows.map(({ key }) => key).sort();
  }
  // One insert would already merge its own redeliveries, so the rows are spread over two.
  for (const parity of [0, 1]) {
    const half = encoded.filter((_, index) => index % 2 === parity);
    for (const parts of partition(half, ({ format }) => format === 'Native')) {
      await context.store.insert('reports', concatRows(parts));
    }
  }
  expect(await listCurrent()).toEqual(expected.sort());
  await executeAsAdmin(context, 'OPTIMIZE TABLE reports FINAL');
  expect(await listCurrent()).toEqual(expected);
});
