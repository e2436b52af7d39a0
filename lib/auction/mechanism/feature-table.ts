/**
 * The state of some auctions as a table, one row an ad, in the memory of the kernels that work on it.
 *
 *     │ CONSTANT │ SLOT │ BID │ the features… │ DERIVED_INPUTS more, which learned.ts fills │
 *
 * A cell has a level and a value. A text is its level with a value of 1. A number takes two columns: its level with a
 * value of 1, then its standard score. Level 0 is for the absent and the unseen. Each level is one of the networks'
 * inputs, and a cell is stored as that input's number and the value, so the networks read the rows as they are.
 */
import type { Candidate } from '../../../schemas/generated.ts';
import { indices } from '../../base/numbers.ts';
import { startKernels } from '../../base/wasm.ts';
import { type Auction, type Feature, type NumberFeature, type TextFeature, valuesOf } from './features.ts';

/** SLOT and BID stay empty, unless the response model fills them. */
export const [CONSTANT, SLOT, BID, FIRST_FEATURE] = [0, 1, 2, 3];
const DERIVED_INPUTS = 4;
export const SLOT_LEVELS = 16;
export const MOST_PARAMETERS = 4096;
const GIVEN = ['pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'] as const;
type Given = (typeof GIVEN)[number];

interface Layout {
  /** How many levels each column has, and which input its level 0 is. */
  sizes: number[];
  firstInputs: number[];
  inputs: number;
  /** Of a row, in floats. */
  width: number;
}

/** Its arrays may be longer than the ads need. */
export interface Table extends Layout {
  ads: Candidate[];
  cells: Float32Array;
  /** The ads' own numbers, with NaN for the absent. */
  given: Record<Given, Float64Array>;
  kernels: Record<'encodeNumbers' | 'repeatCells' | 'addEffect' | 'correct', (...values: number[]) => void>;
  /** Room for what a kernel works on: a number for each row, and MOST_PARAMETERS more. */
  column: Float64Array;
  parameters: Float64Array;
}

/** Where a cell's input is among the `cells`. Its value comes next. */
export const cellAt = ({ width }: Layout, row: number, column: number): number => row * width + 2 * column;
export const addressOf = (table: Table, row: number, column: number): number =>
  table.cells.byteOffset + 4 * cellAt(table, row, column);
export const rowsFrom = ({ cells, width }: Table, start: number, count: number): Float32Array =>
  cells.subarray(start * width, (start + count) * width);

/** Each table has an instance of the kernels to itself, so its memory goes when it does. */
function blankTable(layout: Layout, rows: number): Table {
  const { allocate, memory, ...kernels } = startKernels<keyof Table['kernels'] | 'allocate'>('auction');
  const [cellsAt, parametersAt] = [allocate(4 * rows * layout.width), allocate(8 * MOST_PARAMETERS)];
  const columnsAt = indices(1 + GIVEN.length).map(() => allocate(8 * rows));
  const [column, ...numbers] = columnsAt.map((address) => new Float64Array(memory.buffer, address, rows));
  const given = Object.fromEntries(GIVEN.map((name, at) => [name, numbers[at]])) as Table['given'];
  const parameters = new Float64Array(memory.buffer, parametersAt, MOST_PARAMETERS);
  const cells = new Float32Array(memory.buffer, cellsAt, rows * layout.width);
  const inputs = [...layout.firstInputs, ...indices(DERIVED_INPUTS, 1)];
  if (rows > 0) cells.set(inputs.flatMap((input, at) => [input, at === SLOT || at === BID ? 0 : 1]));
  kernels.repeatCells(cellsAt, 4 * layout.width, layout.width / 2, rows);
  return { ...layout, ads: [], cells, given, kernels, column, parameters };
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

/** Writes one feature of one auction, whose first ad is in `row`, and gives the number of rows that it wrote. */
type Writer = (auction: Auction, table: Table, row: number) => number;

function textWriter(feature: TextFeature, column: number, firstInput: number): Writer {
  const inputOf = new Map<unknown, number>(feature.texts.map((text, at) => [text, firstInput + at + 1]));
  return (auction, table, row) => {
    const texts =
      feature.from === 'ad' ? auction.candidates.map((ad) => ad.category) : valuesOf(feature, auction).map(String);
    for (let at = 0; at < texts.length; at++) {
      table.cells[cellAt(table, row + at, column)] = inputOf.get(texts[at]) ?? firstInput;
    }
    return texts.length;
  };
}

function numberWriter(feature: NumberFeature, column: number, firstInput: number): Writer {
  const { from, name, floor, centre, spread } = feature;
  const edges = Float64Array.from(feature.edges);
  return (auction, table, row) => {
    const values = from === 'ad' ? undefined : valuesOf(feature, auction);
    values?.forEach((value, at) => {
      table.column[at] = Number(value ?? Number.NaN);
    });
    const numbers = values ? table.column.byteOffset : table.given[name as Given].byteOffset + 8 * row;
    const rows = (values ?? auction.candidates).length;
    table.parameters.set(edges);
    // biome-ignore format: one array a line
    table.kernels.encodeNumbers(
      addressOf(table, row, column), 4 * table.width, firstInput,
      numbers, rows,
      table.parameters.byteOffset, edges.length,
      floor ?? Number.NaN, centre, spread,
    );
    return rows;
  };
}

/** Each table is valid until the encoder's next call, which reuses its memory. */
export function encoder(features: Feature[]): (auctions: Auction[]) => Table {
  const sizes = [1, SLOT_LEVELS, 1];
  const firstInputs = [0, 0, 0];
  let inputs = 1 + DERIVED_INPUTS;
  const steps = features.map((feature) => {
    const [column, firstInput] = [sizes.length, inputs];
    for (const size of 'texts' in feature ? [feature.texts.length + 1] : [feature.edges.length + 2, 1]) {
      sizes.push(size);
      firstInputs.push(inputs);
      inputs += size;
    }
    const write =
      'texts' in feature ? textWriter(feature, column, firstInput) : numberWriter(feature, column, firstInput);
    return { write, column, columns: sizes.length - column };
  });
  const layout = { sizes, firstInputs, inputs, width: 2 * (sizes.length + DERIVED_INPUTS) };

  let table: Table | undefined;
  return (auctions) => {
    const ads = auctions.length === 1 ? auctions[0].candidates : auctions.flatMap(({ candidates }) => candidates);
    if (!table || table.column.length < ads.length) table = blankTable(layout, table ? 2 * ads.length : ads.length);
    table.ads = ads;
    writeGiven(table);
    let row = 0;
    for (const auction of auctions) {
      const rows = auction.candidates.length;
      for (const { write, column, columns } of rows > 0 ? steps : []) {
        // What all the ads share is worked out once.
        if (write(auction, table, row) === rows) continue;
        table.kernels.repeatCells(addressOf(table, row, column), 4 * table.width, columns, rows);
      }
      row += rows;
    }
    return table;
  };
}
