/**
 * Candidates as bytes, which are also how the store takes them (RowBinary). An absent number is NaN, and an absent
 * text is empty.
 *
 *     │ the NUMBERS, 8 bytes each │ length, unit_id │ length, advertiser_id │ length, category │ the next candidate…
 */
import type { Candidate } from '../../schemas/generated.ts';

export const NUMBERS = ['bid', 'pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'] as const;
export const TEXTS = ['unit_id', 'advertiser_id', 'category'] as const;
const TEXTS_AT = 8 * NUMBERS.length;

/** A list that came as bytes keeps them, so that logging it is one copy. */
export type Candidates = Candidate[] & { bytes?: Uint8Array };

const orNull = (number: number): number | null => (Number.isNaN(number) ? null : number);

/** The text of the candidate at `at`, by its place among the TEXTS. */
function textOf(view: DataView, at: number, place: number): string {
  let start = at + TEXTS_AT;
  for (let before = 0; before < place; before++) start += 1 + view.getUint8(start);
  return Buffer.from(view.buffer, view.byteOffset + start + 1, view.getUint8(start)).toString();
}

/** Reads its fields from the bytes on demand, since only the winners' ids are ever needed. It cannot be spread. */
class PackedCandidate implements Candidate {
  declare private readonly view: DataView;
  declare private readonly at: number;
  declare readonly category: string | null;

  constructor(view: DataView, at: number, category: string | null) {
    this.view = view;
    this.at = at;
    this.category = category;
  }

  get bid(): number {
    return this.view.getFloat64(this.at, true);
  }
  get pctr(): number {
    return this.view.getFloat64(this.at + 8, true);
  }
  get pcvr(): number | null {
    return orNull(this.view.getFloat64(this.at + 16, true));
  }
  get pacr(): number | null {
    return orNull(this.view.getFloat64(this.at + 24, true));
  }
  get item_price(): number | null {
    return orNull(this.view.getFloat64(this.at + 32, true));
  }
  get budget_left(): number | null {
    return orNull(this.view.getFloat64(this.at + 40, true));
  }
  get unit_id(): string {
    return textOf(this.view, this.at, 0);
  }
  get advertiser_id(): string | null {
    return textOf(this.view, this.at, 1) || null;
  }

  toJSON(): object {
    return Object.fromEntries([...TEXTS, ...NUMBERS].map((name) => [name, this[name]]));
  }
}

/** For each candidate, `index` holds where it ends, and the first row with its category. */
export function unpackCandidates(bytes: Uint8Array, index: Int32Array, count: number): Candidates {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const candidates: Candidates = new Array(count);
  for (let row = 0, at = 0; row < count; at = index[2 * row++]) {
    const first = index[2 * row + 1];
    candidates[row] = new PackedCandidate(
      view,
      at,
      (first < row ? candidates[first].category : textOf(view, at, 2)) || null,
    );
  }
  candidates.bytes = bytes;
  return candidates;
}
