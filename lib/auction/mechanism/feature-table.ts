/**
 * Encodes auctions as a table with one row for each ad, held in the memory of the WebAssembly kernels.
 *
 *     │ CONSTANT │ SLOT │ BID │ the features… │ DERIVED_INPUTS more, which deep-gsp.ts fills │
 *
 * A cell has a level and a value. A text feature is one-hot: its level, with a value of 1. A number takes two columns:
 * its bin, one-hot, and then its z-score. Level 0 stands for a missing or unseen value. Each level is one input of the
 * networks, and a cell is stored as two floats, the input's number and the value, so the networks read rows directly.
 */
import type { Candidate } from '../../../schemas/generated.ts';
import { indices } from '../../base/numbers.ts';
import { instantiateKernels } from '../../base/wasm.ts';
import { type Auction, type Feature, type NumberFeature, readFeatureValues, type TextFeature } from './features.ts';

/** SLOT and BID stay empty, unless the response model fills them. */
export const CONSTANT = 0;
export const SLOT = 1;
export const BID = 2;
export const FIRST_FEATURE = 3;
const DERIVED_INPUTS = 4;
export const SLOT_LEVELS = 16;
export const MAX_PARAMETERS = 4096;
const AD_NUMBERS = ['pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'] as const;
type AdNumber = (typeof AD_NUMBERS)[number];

interface Layout {
  /** The number of levels in each column. */
  sizes: number[];
  /** The network input that stands for each column's level 0. */
  firstInputs: number[];
  inputs: number;
  /** The number of floats in a row. */
  width: number;
}

/** Its arrays may be longer than the ads need. */
export interface FeatureTable extends Layout {
  ads: Candidate[];
  cells: Float32Array;
  /** The numbers that came with each ad. A missing one is NaN. */
  adNumbers: Record<AdNumber, Float64Array>;
  kernels: Record<'encodeNumbers' | 'repeatCells' | 'addEffect' | 'correct', (...values: number[]) => void>;
  /** Scratch space for the kernels: one number for each row, and up to MAX_PARAMETERS weights or bin edges. */
  scratchColumn: Float64Array;
  parameters: Float64Array;
}

/** The index in `cells` of a cell's input number. Its value follows it. */
export const cellIndex = ({ width }: Layout, row: number, column: number): number => row * width + 2 * column;
export const cellAddress = (table: FeatureTable, row: number, column: number): number =>
  table.cells.byteOffset + 4 * cellIndex(table, row, column);
export const sliceRows = ({ cells, width }: FeatureTable, start: number, count: number): Float32Array =>
  cells.subarray(start * width, (start + count) * width);

/** Each table has its own instance of the kernels, so that their memory is collected along with it. */
function allocateTable(layout: Layout, rows: number): FeatureTable {
  const { allocate, memory, ...kernels } = instantiateKernels<keyof FeatureTable['kernels'] | 'allocate'>('auction');
  const cellsAddress = allocate(4 * rows * layout.width);
  const parametersAddress = allocate(8 * MAX_PARAMETERS);
  const columnAddresses = indices(1 + AD_NUMBERS.length).map(() => allocate(8 * rows));
  const [column, ...numbers] = columnAddresses.map((address) => new Float64Array(memory.buffer, address, rows));
  const given = Object.fromEntries(
    AD_NUMBERS.map((name, index) => [name, numbers[index]]),
  ) as FeatureTable['adNumbers'];
  const parameters = new Float64Array(memory.buffer, parametersAddress, MAX_PARAMETERS);
  const cells = new Float32Array(memory.buffer, cellsAddress, rows * layout.width);
  const inputs = [...layout.firstInputs, ...indices(DERIVED_INPUTS, 1)];
  if (rows > 0) cells.set(inputs.flatMap((input, index) => [input, index === SLOT || index === BID ? 0 : 1]));
  kernels.repeatCells(cellsAddress, 4 * layout.width, layout.width / 2, rows);
  return { ...layout, ads: [], cells, adNumbers: given, kernels, scratchColumn: column, parameters };
}

function writeAdNumbers({ ads, adNumbers: { pctr, pcvr, pacr, item_price, budget_left } }: FeatureTable): void {
  for (let row = 0; row < ads.length; row++) {
    const ad = ads[row];
    pctr[row] = ad.pctr;
    pcvr[row] = ad.pcvr ?? Number.NaN;
    pacr[row] = ad.pacr ?? Number.NaN;
    item_price[row] = ad.item_price ?? Number.NaN;
    budget_left[row] = ad.budget_left ?? Number.NaN;
  }
}

/** Writes one feature of the auction whose first ad is in `row`, and returns the number of rows written. */
type FeatureWriter = (auction: Auction, table: FeatureTable, row: number) => number;

function createTextWriter(feature: TextFeature, column: number, firstInput: number): FeatureWriter {
  const inputByText = new Map<unknown, number>(feature.texts.map((text, index) => [text, firstInput + index + 1]));
  return (auction, table, row) => {
    const texts =
      feature.from === 'ad'
        ? auction.candidates.map((ad) => ad.category)
        : readFeatureValues(feature, auction).map(String);
    for (let index = 0; index < texts.length; index++) {
      table.cells[cellIndex(table, row + index, column)] = inputByText.get(texts[index]) ?? firstInput;
    }
    return texts.length;
  };
}

function createNumberWriter(feature: NumberFeature, column: number, firstInput: number): FeatureWriter {
  const { from, name, floor, centre, spread } = feature;
  const edges = Float64Array.from(feature.edges);
  return (auction, table, row) => {
    const values = from === 'ad' ? undefined : readFeatureValues(feature, auction);
    values?.forEach((value, index) => {
      table.scratchColumn[index] = Number(value ?? Number.NaN);
    });
    const numbers = values ? table.scratchColumn.byteOffset : table.adNumbers[name as AdNumber].byteOffset + 8 * row;
    const rows = (values ?? auction.candidates).length;
    table.parameters.set(edges);
    // biome-ignore format: one array a line
    table.kernels.encodeNumbers(
      cellAddress(table, row, column), 4 * table.width, firstInput,
      numbers, rows,
      table.parameters.byteOffset, edges.length,
      floor ?? Number.NaN, centre, spread,
    );
    return rows;
  };
}

/** Each table is valid until the encoder's next call, which reuses its memory. */
export function createFeatureEncoder(features: Feature[]): (auctions: Auction[]) => FeatureTable {
  const sizes = [1, SLOT_LEVELS, 1];
  const firstInputs = [0, 0, 0];
  let inputs = 1 + DERIVED_INPUTS;
  const steps = features.map((feature) => {
    const column = sizes.length;
    const firstInput = inputs;
    for (const size of 'texts' in feature ? [feature.texts.length + 1] : [feature.edges.length + 2, 1]) {
      sizes.push(size);
      firstInputs.push(inputs);
      inputs += size;
    }
    const write =
      'texts' in feature
        ? createTextWriter(feature, column, firstInput)
        : createNumberWriter(feature, column, firstInput);
    return { write, column, columns: sizes.length - column };
  });
  const layout = { sizes, firstInputs, inputs, width: 2 * (sizes.length + DERIVED_INPUTS) };

  let table: FeatureTable | undefined;
  return (auctions) => {
    const ads = auctions.length === 1 ? auctions[0].candidates : auctions.flatMap(({ candidates }) => candidates);
    if (!table || table.scratchColumn.length < ads.length)
      table = allocateTable(layout, table ? 2 * ads.length : ads.length);
    table.ads = ads;
    writeAdNumbers(table);
    let row = 0;
    for (const auction of auctions) {
      const rows = auction.candidates.length;
      for (const { write, column, columns } of rows > 0 ? steps : []) {
        // A feature that all the ads share is written to the first row, and copied from there.
        if (write(auction, table, row) === rows) continue;
        table.kernels.repeatCells(cellAddress(table, row, column), 4 * table.width, columns, rows);
      }
      row += rows;
    }
    return table;
  };
}
