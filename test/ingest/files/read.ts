/** Saves content to a file and reads it back as an import would. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { openDataFile } from '../../../lib/ingest/files/data-file.ts';
import type { FileOptions } from '../../../lib/ingest/files/options.ts';
import { readRecords } from '../../../lib/ingest/files/read.ts';
import { recordReader } from '../../../lib/records/reader.ts';
import { actionSchema, auctionLogSchema, rateSchema, reportSchema } from '../../../schemas/generated.ts';
import { temporaryFolder } from '../../support/adkeep.ts';

const KINDS = [
  { name: 'reports', schema: reportSchema },
  { name: 'actions', schema: actionSchema },
  { name: 'rates', schema: rateSchema },
  {
    name: 'auctions',
    schema: auctionLogSchema,
    nested: { marker: 'candidates', createReader: (options) => recordReader(auctionLogSchema, options) },
  },
];

export function save(content: string | Uint8Array, name = 'file') {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, content);
  return path;
}

export async function read(content: string | Uint8Array, options: FileOptions = {}, timeZone = 'UTC') {
  const file = await openDataFile(save(content), options, timeZone, KINDS);
  const { batches, summary } = readRecords(file);
  const records = [];
  for await (const batch of batches) records.push(...batch);
  const rows = records.map((record) => [record.date, record.unit_id, record.cost]);
  return { ...file.layout, ...summary, columns: file.columns, records, rows };
}

/** The least that is an .xlsx. A Date becomes a date cell. */
export function workbook(sheets: Record<string, unknown[][]>, extra: Record<string, Uint8Array> = {}) {
  const names = Object.keys(sheets);
  const cell = (value, at) => {
    if (value === null) return '';
    if (value instanceof Date) return `<c r="${at}" s="1"><v>${value.getTime() / 864e5 + 25569}</v></c>`;
    if (typeof value === 'string') return `<c r="${at}" t="inlineStr"><is><t>${value}</t></is></c>`;
    return `<c r="${at}"><v>${value}</v></c>`;
  };
  const row = (cells, at) =>
    `<row r="${at + 1}">${cells.map((each, x) => cell(each, `${'ABCDEFGH'[x]}${at + 1}`)).join('')}</row>`;
  const link = (id, type, target) =>
    `<Relationship Id="${id}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/${type}" Target="${target}"/>`;
  const parts = {
    'xl/workbook.xml': `<workbook><sheets>${names.map((name, at) => `<sheet name="${name}" r:id="s${at}"/>`).join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${link('t', 'styles', 'styles.xml')}${names.map((_, at) => link(`s${at}`, 'worksheet', `${at}.xml`)).join('')}</Relationships>`,
    'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    ...Object.fromEntries(
      names.map((name, at) => [
        `xl/${at}.xml`,
        `<worksheet><sheetData>${sheets[name].map(row).join('')}</sheetData></worksheet>`,
      ]),
    ),
  };
  return zipSync({ ...Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])), ...extra });
}
