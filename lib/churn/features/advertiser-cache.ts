/** Keeps what neighbouring windows of one advertiser share, so that it is computed once for all of them. */
import { sumBy } from 'es-toolkit';
import type { AdvertiserHistory, UnitHistory } from '../windows/history.ts';
import type { Timeline } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';
import { type ActionCodes, CODE_WIDTH, encodeActions } from './actions.ts';
import { type AdvertiserFeatures, computeAdvertiserFeatures } from './advertiser.ts';
import type { Vocabulary } from './vocabulary.ts';

export class AdvertiserCache {
  /** The encoded actions of each of the current advertiser's units. They are views of one buffer, which is reused. */
  #codes: ActionCodes = new Map();
  #buffer = new Int32Array(0);
  #advertiser?: AdvertiserHistory;
  #timeline?: Timeline;
  #features?: AdvertiserFeatures;

  /** Moves on to the window's advertiser and day, and returns their features. */
  load({ advertiser, timeline }: Window, windowDays: number, vocabulary: Vocabulary): AdvertiserFeatures {
    const isSameAdvertiser = advertiser === this.#advertiser;
    if (!isSameAdvertiser) this.#encode(advertiser.units, vocabulary);
    if (!this.#features || !isSameAdvertiser || timeline !== this.#timeline) {
      this.#features = computeAdvertiserFeatures(this.#codes, timeline, windowDays);
    }
    this.#advertiser = advertiser;
    this.#timeline = timeline;
    return this.#features;
  }

  /** A what-if scores a changed copy of a unit, which is not among its advertiser's and so is encoded on its own. */
  getCodes(unit: UnitHistory, vocabulary: Vocabulary): Int32Array {
    const codes = this.#codes.get(unit);
    return codes ?? encodeActions(unit.actions, vocabulary, new Int32Array(CODE_WIDTH * unit.actions.length));
  }

  #encode(units: UnitHistory[], vocabulary: Vocabulary): void {
    const size = CODE_WIDTH * sumBy(units, countActions);
    if (this.#buffer.length < size) this.#buffer = new Int32Array(2 * size);
    this.#codes = new Map();
    let offset = 0;
    for (const unit of units) {
      const codes = this.#buffer.subarray(offset, offset + CODE_WIDTH * unit.actions.length);
      encodeActions(unit.actions, vocabulary, codes);
      this.#codes.set(unit, codes);
      offset += codes.length;
    }
  }
}

const countActions = ({ actions }: UnitHistory): number => actions.length;
