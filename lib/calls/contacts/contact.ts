/** An entry in an advertiser's contact log. */

export const OUTCOME_LABELS = {
  reached: 'Reached',
  staying: 'Will keep spending',
  leaving: 'Will cut its spend',
  'no-answer': 'No answer',
  note: 'Only a note',
};

export type Outcome = keyof typeof OUTCOME_LABELS;

export const OUTCOMES = Object.keys(OUTCOME_LABELS) as Outcome[];

/** A contact keeps its advertiser off the list for this many days, unless the loss at risk grows by this factor. */
export const REST = { days: 14, lossFactor: 2 };

/** An advertiser that nobody has spoken to still needs its call. */
export const takesOffList = (outcome: Outcome): boolean => outcome !== 'no-answer' && outcome !== 'note';

export const MAX_NOTE_LENGTH = 2000;

export interface Contact {
  id: string;
  source: string;
  advertiser_id: string;
  /** Null unless the contact was about one unit. */
  unit_id: string | null;
  time: string;
  author: string;
  outcome: Outcome;
  note: string;
}
