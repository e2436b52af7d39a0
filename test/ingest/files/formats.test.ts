import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { strToU8, zipSync } from 'fflate';
import { parquetWriteBuffer } from 'hyparquet-writer';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { formatCsvLine } from '../../../lib/base/spreadsheet.ts';
import { read, workbook } from './read.ts';

const ROWS = [
  ['2026-03-01', 'Café, Müller', 1250.5],
  ['2026-03-14', '120210000000000001', 33.3],
];
const WESTERN = { encoding: 'windows-1252' };
const CSV = 'date,unit_id,cost\n2026-03-01,"Café, Müller",1250.5\n2026-03-14,120210000000000001,33.3\n';
const JSON_ROWS = [
  '{"date":"2026-03-01","unit_id":"Café, Müller","cost":1250.5}',
  '{"date":"2026-03-14","unit_id":120210000000000001,"cost":"33.3"}',
];
const parquet = Buffer.from(
  parquetWriteBuffer({
    rowGroupSize: 1,
    columnData: [
      { name: 'date', data: ROWS.map(([date]) => new Date(date)), type: 'TIMESTAMP' },
      { name: 'unit_id', data: ROWS.map((row) => row[1]), type: 'STRING' },
      { name: 'cost', data: ROWS.map((row) => row[2]), type: 'DOUBLE' },
    ],
  }),
);

test.each(
  Object.entries({
    CSV,
    'gzipped CSV': gzipSync(CSV),
    'a byte-order mark and Windows line ends': `\ufeff${CSV.replaceAll('\n', '\r\n')}`,
    'old Mac line ends': CSV.replaceAll('\n', '\r'),
    'UTF-16': Buffer.from(`\ufeff${CSV}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${CSV}`, 'utf16le').swap16(),
    'accents as separate characters': CSV.normalize('NFD'),
    'titles, capitals, semicolons and decimal commas':
      'sep=;\nMarch, by day\n\nDATE;Unit ID;Cost (EUR);\n01.03.2026;Café, Müller;1.250,50 €;\n;;;\n14.03.2026;120210000000000001;33,3;',
    'spaces after the commas':
      'date, unit_id, cost\n"Mar 1, 2026", "Café, Müller", "$1,250.50"\n14 March 2026, 120210000000000001, 33.30',
    'JSON Lines': JSON_ROWS.join('\n'),
    'a JSON array': `[\n${JSON_ROWS.join(',')}]`,
    'a zipped report': zipSync({ 'out/report.csv': strToU8(CSV), '__MACOSX/out/._report.csv': strToU8('x') }),
    'a JSON array on one line of 9 MB': `[${JSON_ROWS.join(`,${' '.repeat(9 * 2 ** 20)}`)}]`,
    Parquet: parquet,
    'gzipped Parquet': gzipSync(parquet),
    'a workbook': workbook({
      Notes: [['Made for the weekly call']],
      Data: [
        ['date', 'unit_id', 'cost'],
        [new Date('2026-03-01'), 'Café, Müller', 1250.5],
        [new Date('2026-03-14'), 120210000000000001n, 33.3],
      ],
    }),
  }),
)('%s gives the same reports', async (_, content) => {
  expect(await read(content, {}, 'America/Chicago')).toMatchObject({ rows: ROWS, read: 2, rejected: 0 });
});

test('an id that Parquet holds as DECIMAL(38,0) keeps every digit', async () => {
  const decimal = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, converted_type: 'DECIMAL', precision: 38, scale: 0 };
  const bytes = parquetWriteBuffer({
    schema: [
      { name: 'root', num_children: 3 },
      { name: 'date', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'REQUIRED' },
      { name: 'unit_id', ...decimal, repetition_type: 'REQUIRED' },
      { name: 'cost', ...decimal, repetition_type: 'REQUIRED' },
    ],
    columnData: [
      { name: 'date', data: ['2026-03-01'] },
      { name: 'unit_id', data: [120210000000000001n] },
      { name: 'cost', data: [-3n] },
    ],
  });
  expect((await read(Buffer.from(bytes))).rows).toEqual([['2026-03-01', '120210000000000001', -3]]);
});

test('one of several zipped files is read once it is named', async () => {
  const archive = zipSync({ 'a.csv': strToU8(CSV), 'b.csv': strToU8('date,unit_id,cost\n2026-03-01,u,1') });
  await expect(read(archive)).rejects.toThrow('a.csv, b.csv');
  expect(await read(archive, { sheet: 'b.csv' })).toMatchObject({ cost: 1 });
});

test('UTF-16 without its byte-order mark is not garbled: the encoding is asked for', async () => {
  const content = Buffer.from('date,unit_id,cost\n2026-03-01,Поиск,1\n', 'utf16le');
  await expect(read(content)).rejects.toThrow('--encoding utf-16le');
  expect((await read(content, { encoding: 'utf-16le' })).records[0].unit_id).toBe('Поиск');
});

test('Shift JIS is read once it is named', async () => {
  // 日,キャンペーン,費用 and ブランド
  const [header, name] = ['93fa2c834c838383938379815b83932c94ef9770', '8375838983938368'].map((hex) =>
    Buffer.from(hex, 'hex'),
  );
  const content = Buffer.concat([header, Buffer.from('\n2026/03/01,'), name, Buffer.from(',500\n')]);
  await expect(read(content)).rejects.toThrow('--encoding');
  expect((await read(content, { encoding: 'shift_jis' })).rows).toEqual([['2026-03-01', 'ブランド', 500]]);
});

test('a legacy encoding is asked for even when its first accent comes late', async () => {
  const content = Buffer.from(
    `date,unit_id,cost\n${'2026-03-01,u,1\n'.repeat(10_000)}2026-03-01,Café Müller,1\n`,
    'latin1',
  );
  await expect(read(content)).rejects.toThrow('--encoding');
  expect((await read(content, WESTERN)).records.at(-1).unit_id).toBe('Café Müller');
});

const withUnit = (bytes: string) =>
  Buffer.from(`Day,Campaign,Cost\n2026-03-01,${bytes},1\n2026-03-01,Brand terms,1`, 'latin1');

test("Windows' dashes and euros are not read as Latin-1's controls", async () => {
  expect((await read(withUnit('Sale \x96 5\x80'), WESTERN)).records[0].unit_id).toBe('Sale – 5€');
});

test.each(['Señor Año', 'Promoção São João', 'Blåbær Øl', 'città', 'ÉTÉ n°1', 'Größe m²'])(
  'the Western name %s keeps its accents',
  async (name) => expect((await read(withUnit(name), WESTERN)).records[0].unit_id).toBe(name),
);

test.each([
  ['Müller', 'windows-1252', 'M\xfcller'],
  ['Поиск', 'windows-1251', '\xcf\xee\xe8\xf1\xea'],
  ['Dvořák', 'windows-1250', 'Dvo\xf8\xe1k'],
  ['Güneş', 'windows-1254', 'G\xfcne\xfe'],
  ['Müller', 'macintosh', 'M\x9fller'],
])('%s in %s is not garbled: the encoding is asked for', async (name, encoding, bytes) => {
  await expect(read(withUnit(bytes))).rejects.toThrow('--encoding');
  expect((await read(withUnit(bytes), { encoding })).records[0].unit_id).toBe(name);
});

test('a file that blends platforms keeps their campaigns apart, and a breakdown within one adds up', async () => {
  const sourcesOf = async (...platforms: string[]) => {
    const rows = platforms.map((platform) => `2026-03-01,${platform},Brand,1`);
    return (await read(['Date,Platform,Campaign,Spend', ...rows].join('\n'))).records.map(({ source }) => source);
  };
  expect(await sourcesOf('Google Ads', 'Meta')).toEqual(['Google Ads', 'Meta']);
  expect(await sourcesOf('Meta')).toEqual(['Meta']);
  expect(await sourcesOf('facebook', 'instagram')).toEqual([null, null]);
  expect(await sourcesOf('iOS', 'Android')).toEqual([null, null]);
});

test("the columns of auction logs include the user's features", async () => {
  const { columns } = await read('{"id":"r","user":{"segment":"s"},"candidates":[]}');
  expect(Object.keys(columns).sort()).toEqual(['candidates', 'id', 'user']);
});

test('a time cell of a workbook is in the zone of the account', async () => {
  const sheet = [
    ['time', 'unit_id', 'target', 'action'],
    [new Date('2026-01-05T12:00Z'), 'u', 'Unit', 'Pause'],
  ];
  const { records } = await read(workbook({ sheet }), {}, 'Europe/Berlin');
  expect(records).toMatchObject([{ time: '2026-01-05T11:00:00.000Z', target: 'unit', action: 'pause' }]);
});

describe('a bad row', () => {
  test('is rejected with its line, and the rest are kept', async () => {
    const lines = [
      'date,unit_id,cost',
      '2026-03-01,"two\nlines",1',
      '',
      '2026-02-31,u,1',
      'rubbish',
      '2026-03-01,u,1,5',
      '2026-03-01,u,',
      '2026-03-02,u,2',
      '2026-03-0',
    ];
    const result = await read(lines.join('\n'));
    expect(result).toMatchObject({ read: 7, rejected: 5, cost: 3, skipped: [] });
    expect(result.errors).toEqual([
      { line: 5, reason: 'date: "2026-02-31" is not a date' },
      { line: 6, reason: 'it has 1 of 3 cells' },
      { line: 7, reason: 'it has 4 cells, and the header 3' },
      { line: 8, reason: 'cost is missing' },
      { line: 10, reason: 'it has 1 of 3 cells' },
    ]);
  });

  test('with a stray quote does not swallow the next rows', async () => {
    const result = await read(
      'date,unit_id,cost\n2026-03-01,"open,1\n2026-03-01,"a,b",2\n2026-03-01,15" pans,4\n2026-03-01,"Big" sale,8\n',
    );
    expect(result.rows.map((row) => row[1])).toEqual(['a,b', '15" pans', '"Big" sale']);
    expect(result.errors).toEqual([{ line: 2, reason: 'it has a quote that is never closed' }]);
  });

  test('has the right line after quoted cells that span the blocks of a large file', async () => {
    const row = `2026-03-01,u,1,"${'a line of a note\n'.repeat(99)}"\n`;
    const result = await read(`date,unit_id,cost,note\n${row.repeat(1000)}2026-02-31,u,1,x`);
    expect(result).toMatchObject({ read: 1001, cost: 1000, errors: [{ line: 100_002 }] });
  });

  test('of JSON that is nearly valid is rejected, and not guessed at', async () => {
    const result = await read(`${JSON_ROWS[0]}\n{"date":"2026-03-02","unit_id":"u","cost":1,"clicks":NaN}`);
    expect(result.errors).toEqual([{ line: 2, reason: expect.stringContaining('it is not JSON') }]);
  });

  test('of JSON is rejected with its line', async () => {
    const result = await read(`${JSON_ROWS[0]}\n{"date":\n\n5\n${JSON_ROWS[1]}`);
    expect(result).toMatchObject({ rows: ROWS, errors: [{ line: 2 }, { line: 4 }] });
  });
});

test.each([
  ['an empty file', '', 'is empty'],
  ['a gzip that is cut short', gzipSync(CSV).subarray(0, 40), /cut short|unexpected end/],
  ['a line of 9 MB', `${CSV}${'x'.repeat(9 * 2 ** 20)}`, 'limit of 8 MB'],
])('%s is refused', async (_, content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test('a workbook that unpacks past the limit is refused before it is unpacked', async () => {
  const bytes = Buffer.from(workbook({ sheet: [['date']] }, { 'xl/big.xml': randomBytes(300_000) }));
  // The last entry of the archive's directory states its unpacked size at this offset.
  bytes.writeUInt32LE(280_000_000, bytes.lastIndexOf('PK\x01\x02') + 24);
  await expect(read(bytes)).rejects.toThrow('limit of 256 MB');
});

describe('CSV for spreadsheets', () => {
  test('keeps formulas as text, and numbers as numbers', () => {
    expect(formatCsvLine(['=1+1', '@cmd', '-x', 'a;=1+1', 'say "hi"', -1.5, null, true])).toBe(
      `'=1+1,'@cmd,'-x,"a;'=1+1","say ""hi""",-1.5,,true\r\n`,
    );
  });

  test('reads back as it was written, but for the guarding apostrophes', () => {
    const cells = fc.array(fc.string({ unit: fc.constantFrom(...'a=+-@,;"\t\r\n é') }), { minLength: 2 });
    const property = fc.property(cells, (written) => {
      const [back] = Papa.parse(formatCsvLine(written), { delimiter: ',', newline: '\r\n' }).data;
      expect(back.map((cell) => cell.replaceAll("'", ''))).toEqual(written);
      expect(back.filter((cell) => /^\s*[=+\-@]/.test(cell))).toEqual([]);
    });
    fc.assert(property, { seed: 1 });
  });
});
