/** The state of some auctions as a table of numbers, one row an ad, in the memory of the kernels that work on it. */
import type { Candidate } from '../../schemas/generated.ts';
import { startKernels } from '../wasm.ts';
import { type Auction, type Feature, type NumberFeature, type TextFeature, valuesOf } from './features.ts';

const GIVEN = ['pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'] as const;
type Given = (typeof GIVEN)[number];

/**
 * Each cell is a level and a value, stored row after row. A text is its level with a value of 1. A number takes
 * two columns: its level with a value of 1, then its standard score. Level 0 is for the absent and the unseen.
 * The arrays may be longer than the ads need.
 */
export interface Table {
  ads: Candidate[];
  /** How many levels each column has. */
  sizes: number[];
  levels: Uint8Array;
  values: Float32Array;
  /** The ads' own numbers, with NaN for the absent. */
  given: Record<Given, Float64Array>;
  kernels: Record<'encodeNumbers' | 'repeatCell' | 'addEffect' | 'correct', (...values: number[]) => void>;
  /** Room for what a kernel works on: a number for each row, and MOST_PARAMETERS more. */
  column: Float64Array;
  parameters: Float64Array;
}

/** The columns before the features. SLOT and BID stay empty, unless the response model fills them. */
export const [CONSTANT, SLOT, BID, FIRST_FEATURE] = [0, 1, 2, 3];
export const SLOT_LEVELS = 16;
export const MOST_PARAMETERS = 4096;

/** Each table has an instance of the kernels to itself, so its memory goes when it does. */
function blankTable(sizes: number[], rows: number): Table {
  const { allocate, memory, ...kernels } = startKernels<keyof Table['kernels'] | 'allocate'>('auction');
  const cells = rows * sizes.length;
  const [levels, values, parameters] = [cells, 4 * cells, 8 * MOST_PARAMETERS].map((bytes) => allocate(bytes));
  const columns = [...GIVEN, 'column'].map(() => allocate(8 * rows));
  const [column, ...given] = columns.map((address) => new Float64Array(memory.buffer, address, rows));
  const table = {
    ads: [],
    sizes,
    levels: new Uint8Array(memory.buffer, levels, cells).fill(0),
    values: new Float32Array(memory.buffer, values, cells).fill(1),
    given: Object.fromEntries(GIVEN.map((name, at) => [name, given[at]])) as Table['given'],
    kernels,
    column,
    parameters: new Float64Array(memory.buffer, parameters, MOST_PARAMETERS),
  };
  for (let cell = 0; cell < cells; cell += sizes.length) table.values[cell + SLOT] = table.values[cell + BID] = 0;
  return table;
}

function writeGiven({ ads, given: { pctr, pcvr, pacr, item_price, budget_left } }: Table): void {
  for (let row = 0; row < ads.length; row++) {
    const ad = ads[row];
    pctr[row] = ad.pctr;
    pcvr[row] = ad.pcvr ?? Number.NaN;
    pacr[row] = ad.pacr ?? Number.NaN;
    item_price[row] = ad.item_price ?? Number.NaN;
    budget_left[row] = ad.budget_left ?? Number.NaN;
  }
}

/** Writes one feature of one auction, whose first ad is in `row`. What all its ads share is worked out once. */
type Writer = (auction: Auction, table: Table, row: number) => void;

function repeat({ kernels, levels, values, sizes }: Table, cell: number, rows: number): void {
  kernels.repeatCell(levels.byteOffset + cell, values.byteOffset + 4 * cell, sizes.length, rows);
}

function textWriter(feature: TextFeature, column: number): Writer {
  const levelOf = new Map<unknown, number>(feature.texts.map((text, at) => [text, at + 1]));
  return (auction, table, row) => {
    const [{ candidates }, { levels, sizes }] = [auction, table];
    const cell = row * sizes.length + column;
    const texts = feature.from === 'ad' ? candidates.map((ad) => ad.category) : valuesOf(feature, auction).map(String);
    for (let at = 0; at < texts.length; at++) levels[cell + at * sizes.length] = levelOf.get(texts[at]) ?? 0;
    if (texts.length === 1) repeat(table, cell, candidates.length);
  };
}

function numberWriter(feature: NumberFeature, column: number): Writer {
  const { from, name, floor, centre, spread } = feature;
  const edges = Float64Array.from(feature.edges);
  return (auction, table, row) => {
    const { kernels, levels, values, sizes, parameters } = table;
    const [cell, rows] = [row * sizes.length + column, auction.candidates.length];
    const others = from === 'ad' ? undefined : valuesOf(feature, auction);
    others?.forEach((value, at) => {
      table.column[at] = Number(value ?? Number.NaN);
    });
    const numbers = others ? table.column.byteOffset : table.given[name as Given].byteOffset + 8 * row;
    parameters.set(edges);
    // biome-ignore format: one array a line
    kernels.encodeNumbers(
      levels.byteOffset + cell, values.byteOffset + 4 * cell, sizes.length,
      numbers, others?.length ?? rows,
      parameters.byteOffset, edges.length,
      floor ?? Number.NaN, centre, spread,
    );
    if (others?.length === 1) for (const next of [0, 1]) repeat(table, cell + next, rows);
  };
}

/** Each table is valid until the encoder's next call, which reuses its memory. */
export function encoder(features: Feature[]): (auctions: Auction[]) => Table {
  const sizes = [1, SLOT_LEVELS, 1];
  const writers = features.map((feature) => {
    const column = sizes.length;
    sizes.push(...('texts' in feature ? [feature.texts.length + 1] : [feature.edges.length + 2, 1]));
    return 'texts' in feature ? textWriter(feature, column) : numberWriter(feature, column);
  });
  let table: Table | undefined;
  return (auctions) => {
    const ads = auctions.length === 1 ? auctions[0].candidates : auctions.flatMap(({ candidates }) => candidates);
    if (!table || table.column.length < ads.length) table = blankTable(sizes, table ? 2 * ads.length : ads.length);
    table.ads = ads;
    writeGiven(table);
    let row = 0;
    for (const auction of auctions) {
      if (auction.candidates.length > 0) for (const write of writers) write(auction, table, row);
      row += auction.candidates.length;
    }
    return table;
  };
}
