/** Scores two units and runs an auction. Run it with the file that `adkeep models export > model.json` wrote. */
import { readFileSync } from 'node:fs';
import { auctioneer, type Report, scorer } from 'adkeep';

const score = scorer(JSON.parse(readFileSync(process.argv[2], 'utf8')));

const reports: Report[] = [];
for (let day = 1; day <= 28; day++) {
  const date = `2026-02-${String(day).padStart(2, '0')}`;
  for (const [unit_id, cost] of Object.entries({ steady: 50, fading: Math.min(50, 2 ** (28 - day)) })) {
    reports.push({ date, unit_id, cost, impressions: 50 * cost, clicks: cost, revenue: 4 * cost });
  }
}
for (const { unit_id, churn_risk, reasons } of score({ reports })) console.log(unit_id, churn_risk, reasons.join('; '));

const runAuction = auctioneer();
const candidates = [
  { unit_id: 'steady', bid: 2, pctr: 0.25 },
  { unit_id: 'fading', bid: 3, pctr: 0.125 },
];
const [winner] = runAuction({ id: 'r1', slots: 1, candidates }).winners;
console.log(`${winner.unit_id} wins, and pays ${winner.cpc} a click`);
