/** March 2025 in a market of 24 shops, of which the first three have just cut their spend. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { importFiles } from '../../lib/ingest/imports/jobs.ts';
import { temporaryFolder } from '../support/adkeep.ts';

/** Ana hands Shop 2 over to Ben on the 20th. One of Shop 1's units stops on the 18th, and Departed leaves on the 5th. */
export function writeMarch(): string {
  const lines = ['date,unit_id,advertiser_id,advertiser_name,owner,cost'];
  for (let day = 1; day <= 30; day++) {
    const date = `2025-03-${String(day).padStart(2, '0')}`;
    for (let shop = 1; shop <= 24; shop++) {
      const owner = shop === 2 && day >= 20 ? 'ben@example.com' : 'Ana';
      const cost = shop > 3 ? 300 : day > 26 ? 100 : 1000 - 100 * shop;
      lines.push([date, `u${shop}`, `a${shop}`, `Shop ${shop}`, owner, cost].join());
    }
    if (day < 18) lines.push([date, 'stopped', 'a1', 'Shop 1', 'Ana', 700].join());
    if (day < 5) lines.push([date, 'old', 'left', 'Departed', 'Ana', 10].join());
  }
  const path = join(temporaryFolder(), 'march.csv');
  writeFileSync(path, lines.join('\n'));
  return path;
}

export const importMarch = (context) => importFiles(context, [writeMarch()]);
