/** Reads the cells of the user's own signals: numbers, percentages, and yes or no in the words that people use. */
import { isMissing } from './numbers.ts';

const YES =
  /^(true|t|yes|y|on|x|✓|✔|ja|j|wahr|oui|vrai|s[íìi]|sim|verdadero|verdadeiro|vero|tak|evet|да|истина|はい|是|예|네)$/iu;
const NO =
  /^(false|f|no|n|off|✗|✘|nein|nee|nej|nei|falsch|non|faux|n[ãa]o|falso|nie|hayır|нет|ложь|いいえ|否|아니[오요])$/iu;

/** A cell that makes no sense is returned as it is, for validation to reject. */
export function readSignal(cell: unknown, readNumber: (cell: unknown) => unknown): unknown {
  if (isMissing(cell)) return null;
  if (typeof cell !== 'string') return cell;
  const text = cell.trim();
  if (YES.test(text)) return 1;
  if (NO.test(text)) return 0;
  // Google gives a small impression share as "< 10%".
  const percent = text.endsWith('%') ? readNumber(text.slice(0, -1).replace(/^[<>]/, '').trim()) : undefined;
  return typeof percent === 'number' ? percent / 100 : readNumber(cell);
}
