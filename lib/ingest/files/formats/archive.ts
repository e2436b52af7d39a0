/** Takes the report out of a zip archive, which is how Microsoft Advertising delivers it. */
import { sumBy } from 'es-toolkit';
import { type UnzipFileInfo, unzipSync } from 'fflate';
import { UserError } from '../../../base/errors.ts';
import { AmbiguityError } from '../errors.ts';

const MAX_UNPACKED_BYTES = 256 * 2 ** 20;
const MAX_LISTED_FILES = 10;
/** Matches folders, a README, and the hidden files that macOS adds. */
const NOT_A_REPORT = /\/$|(^|\/)(\.[^./]|__MACOSX|readme(\.\w+)?$)/i;

/** Returns undefined for a workbook. An archive that is too large is refused before anything is unpacked. */
export function unpackReport(archive: Buffer, wanted?: string): { name: string; bytes: Buffer } | undefined {
  const entries: UnzipFileInfo[] = [];
  unzipSync(archive, {
    filter(entry) {
      entries.push(entry);
      return false;
    },
  });
  if (sumBy(entries, ({ originalSize }) => originalSize) > MAX_UNPACKED_BYTES) {
    throw new UserError('too-large', 'it unpacks to more than the limit of 256 MB. Unzip it, or save it as CSV.');
  }
  const names = entries.map(({ name }) => name).filter((name) => !NOT_A_REPORT.test(name));
  if (names.includes('xl/workbook.xml')) return undefined;
  if (names.length === 0 || names.includes('mimetype') || names.includes('[Content_Types].xml')) {
    throw new UserError('invalid', 'it is an archive with no report or .xlsx workbook. Save it as .xlsx or CSV.');
  }
  const name = names.length === 1 ? names[0] : names.find((each) => each === wanted);
  if (name === undefined) {
    throw new AmbiguityError({
      problem: `it is an archive of several files: ${names.slice(0, MAX_LISTED_FILES).join(', ')}.`,
      fixes: [{ option: 'sheet', value: 'NAME', condition: 'To read one of them' }],
    });
  }
  return { name, bytes: Buffer.from(unzipSync(archive, { filter: (entry) => entry.name === name })[name]) };
}
