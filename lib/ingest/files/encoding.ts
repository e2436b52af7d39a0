/** Text that is not Unicode does not say what it is. A guess is taken only where the text bears it out. */
import { isUtf8 } from 'node:buffer';
import { UserError } from '../../base/errors.ts';
import type { HeaderScore } from './table.ts';

export const WESTERN = 'windows-1252';

export interface Decoding {
  encoding?: string;
  scoreOf?: HeaderScore;
  /** Hears of a legacy encoding, with the first cell that it makes a difference to. */
  onGuess?: (warning: string) => void;
}

const CURE = 'its encoding, such as --encoding windows-1252, windows-1250 or macintosh, or save it as UTF-8';
const reading = (encoding: string, cell = ''): string =>
  `its text is not Unicode, and as ${encoding} it reads "${cell.slice(0, 60)}"`;

/** The accented letters of French, German, Spanish, Portuguese, Italian, Dutch and the Nordic languages. */
const ALPHABETS = ['àâæçéèêëîïôœùûüÿ', 'äöüßé', 'áéíñóúü', 'áàâãçéêíóôõúü', 'àèéìòù', 'áéèëïóö', 'åäöæøé'];
/** What another encoding's letters look like in this one: signs inside a word, or capitals after small letters. */
const MISFITS = [
  /\p{L}(?![’´–—·•…®™\xa0\xad])[^\p{L}\0-\x7f]+\p{L}/u,
  /\p{L}[‚„†‡‰¤¦¨¯¸¹¼¾¿¡]|[£¥³]\p{Ll}{2}|[\x80-\x9fŸ]|õ[^e]|Œ[^uiUI]/u,
  /\p{Ll}[À-ÞŠŽ]|[^\0-\x7f]{4}/u,
];

const foreignCells = (text: string): string[] => [
  ...new Set(text.split(/[\r\n\t,;"|]/).filter((cell) => /[^\0-\x7f]/.test(cell))),
];

function isWestern(cell: string): boolean {
  const words = cell.toLowerCase().match(/\p{L}+/gu) ?? [];
  const isOfOneLanguage = (word: string): boolean =>
    ALPHABETS.some((letters) => [...word.replace(/^š|[a-zªºµ]/g, '')].every((letter) => letters.includes(letter)));
  return !MISFITS.some((misfit) => misfit.test(cell)) && words.every(isOfOneLanguage);
}

/** For each block of a file that was taken to be Western, since its first accents may have been common to several. */
export function checkWestern(text: string): void {
  const odd = foreignCells(text).find((cell) => !isWestern(cell));
  if (odd) throw new UserError('ambiguous', `${reading(WESTERN, odd)}. Please name ${CURE}.`);
}

export async function encodingOf(bytes: Buffer, { scoreOf, onGuess }: Decoding): Promise<string> {
  if (isUtf8(bytes.subarray(0, bytes.findLastIndex((byte) => byte < 0x80) + 1))) return 'utf-8';
  const [{ name = WESTERN, confidence = 0 } = {}, rival] = (await import('chardet')).analyse(bytes);
  if (/^utf/i.test(name)) return name;
  const cellsAs = (encoding: string): string[] =>
    foreignCells(new TextDecoder(encoding).decode(bytes, { stream: true }));
  // Two bytes to a letter leave little room for chance. Of one byte, only a column's name that we know is proof.
  const isProven = (): boolean =>
    (/jis|euc|gb|big5/i.test(name) && confidence > Math.max(50, rival?.confidence ?? 0)) || !!scoreOf?.(cellsAs(name));
  const encoding = !cellsAs(WESTERN).every(isWestern) && isProven() ? name : WESTERN;
  onGuess?.(`${reading(encoding, cellsAs(encoding)[0])}. If that is misspelled, undo the import and name ${CURE}.`);
  return encoding;
}
