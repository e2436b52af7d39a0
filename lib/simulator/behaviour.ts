/** A day in the life of a simulated advertiser: it reads its results, tunes, rests, shrinks or gives up. */
import type { Action, Report } from '../../schemas/generated.ts';
import { formatDay } from '../base/day.ts';
import { sumOf } from '../base/numbers.ts';
import { type Advertiser, launch } from './advertiser.ts';
import { Dice } from './dice.ts';
import { drawIntent, pleasure, type Results } from './intents.ts';
import { type Log, makeOneChange, resize } from './tuning.ts';
import { currentRates, deliver, drift, remember, toCents, type Unit } from './unit.ts';
import { CATEGORIES, type Today } from './world.ts';

/** Today's conditions, and where its records go. */
export interface Scene extends Today {
  seed: number;
  shuffleIntents: boolean;
  reports: Report[];
  actions: Action[];
}

const pad = (value: number): string => String(Math.floor(value)).padStart(2, '0');

/** Logs the actions of one sitting, a few seconds apart from `hour` on. */
function sitting(scene: Scene, advertiser: Advertiser, unit: Unit, hour: number): Log {
  let second = Math.floor(hour * 3600);
  return (target, action, targetId, oldValue, newValue) => {
    second += 7;
    scene.actions.push({
      event_id: `${unit.id}-${scene.day}-${second}`,
      time: `${scene.date}T${pad(second / 3600)}:${pad((second / 60) % 60)}:${pad(second % 60)}Z`,
      unit_id: unit.id,
      advertiser_id: advertiser.id,
      target,
      target_id: targetId ?? null,
      action,
      old_value: oldValue ?? null,
      new_value: newValue ?? null,
    });
  };
}

/** From 0 when content to 1 when fed up. Results a quarter worse than usual are half way. */
const discontent = (mood: number): number => 1 / (1 + Math.exp(16 * (mood + 0.3)));

/** After the change of behaviour it is the large who are restless, where it was the small. */
const restlessness = ({ fickleness, size, goodwill }: Advertiser, changed: boolean): number =>
  fickleness * (size / 25) ** (changed ? 0.3 : -0.2) * (1 - goodwill);

/** What the advertiser does about a running unit. Returns the share of the day for which it still runs. */
function decide(scene: Scene, advertiser: Advertiser, unit: Unit, dice: Dice): number {
  const hour = 7 + 15 * dice.uniform();
  const log = sitting(scene, advertiser, unit, hour);
  const [fate, manner] = [dice.uniform(), dice.uniform()];
  const pause = (state: Unit['state']): number => {
    unit.state = state;
    log('unit', 'pause');
    return (hour / 24) ** 1.3;
  };
  if (unit.state === 'fading') {
    if (unit.budget <= 2 || fate < 0.2) unit.state = 'gone';
    else if (manner < 0.6) resize(unit, 0.45, log);
    return unit.state === 'gone' ? 0 : 1;
  }

  const fedUp = discontent(unit.mood);
  const onTrial = scene.day - unit.born < 14 ? 1.5 : 1;
  const givesUp = advertiser.leaving ? 0.3 : (0.002 + 0.13 * fedUp) * onTrial * restlessness(advertiser, scene.changed);
  if (fate < givesUp) {
    if (manner < 0.3) return pause('gone');
    // The rest let the budget dwindle, or just take the product off sale, which no action records.
    unit.state = manner < 0.45 ? 'fading' : 'gone';
    return unit.state === 'gone' ? 0 : 1;
  }
  if (fate > (scene.changed ? 0.985 : 0.996)) {
    unit.resumesOn = scene.day + dice.between(2, 9);
    return pause('resting');
  }
  if (dice.chance((0.002 + 0.05 * fedUp) * (1 - advertiser.goodwill))) resize(unit, 0.3 + 0.4 * dice.uniform(), log);
  // Worry brings more tuning, until they stop caring.
  if (dice.chance(advertiser.leaving ? 0.05 : advertiser.diligence * (1 + 2 * fedUp * (1 - fedUp)))) {
    for (let left = 1 + dice.count(1.2); left > 0; left--) makeOneChange(unit, advertiser.intent, dice, log);
  }
  return 1;
}

/** The first report lacks the conversions that arrive late. A restatement brings them, one to three days on. */
function report(scene: Scene, advertiser: Advertiser, unit: Unit, results: Results, dice: Dice): void {
  const revenue = results.revenue * unit.orderValue;
  const organic = unit.organicSales * Math.exp(advertiser.luck.cvr) * dice.factor(0.25);
  const version = (conversions: number): Report => {
    const known = conversions && (revenue * conversions) / results.conversions;
    return {
      date: scene.date,
      unit_id: unit.id,
      advertiser_id: advertiser.id,
      category: CATEGORIES[advertiser.category].name,
      cost: results.cost,
      impressions: results.impressions,
      clicks: results.clicks,
      conversions,
      revenue: toCents(known),
      carts: results.carts,
      favorites: results.favorites,
      gmv: toCents(known + organic),
      reported_at: `${scene.date}T23:59:59Z`,
      end_date: unit.plannedEnd === null ? null : formatDay(unit.plannedEnd),
      unit_name: unit.name,
      advertiser_name: advertiser.name,
      owner: advertiser.owner,
    };
  };
  const late = Math.min(results.conversions, dice.count(0.2 * results.conversions));
  scene.reports.push(version(results.conversions - late));
  if (late > 0) unit.restatements.push({ due: scene.day + dice.between(1, 3), report: version(results.conversions) });
}

function runUnit(scene: Scene, advertiser: Advertiser, unit: Unit): void {
  const keys = [scene.seed, advertiser.number, scene.day, unit.number];
  const dice = new Dice(...keys);
  drift(unit.luck, dice, 0.035);
  if (unit.plannedEnd !== null && scene.day > unit.plannedEnd) unit.state = 'gone';
  if (unit.state === 'resting' && scene.day >= unit.resumesOn) {
    unit.state = advertiser.leaving ? 'gone' : 'running';
    if (!advertiser.leaving) sitting(scene, advertiser, unit, 1)('unit', 'resume');
  }
  if (unit.state === 'gone' || unit.state === 'resting' || scene.day < advertiser.fundedFrom) return;

  const share = unit.born === scene.day ? 1 : decide(scene, advertiser, unit, new Dice(...keys, 1));
  const rates = currentRates(unit, advertiser.luck);
  rates.volume *= scene.traffic[advertiser.category] * (1 + 0.2 * advertiser.goodwill);
  rates.cpc *= scene.prices[advertiser.category];
  const results = deliver(unit, rates, share, dice);
  if (results.impressions > 0) report(scene, advertiser, unit, results, dice);
  if (share < 1) return;
  remember(unit, results);
  const { intent } = advertiser;
  // After the change of behaviour they keep their habits, but judge by what another kind used to watch.
  unit.mood = pleasure(scene.changed ? [...intent.slice(2), ...intent.slice(0, 2)] : intent, unit.recent, unit.usual);
}

/** The mood over the whole account, in which large units count for more. */
function overallMood(units: Unit[]): number {
  const spend = sumOf(units, (unit) => unit.usual.cost);
  return spend && sumOf(units, (unit) => unit.mood * unit.usual.cost) / spend;
}

/** An advertiser that was there before the first day opens with units of some age. */
export function liveOneDay(scene: Scene, advertiser: Advertiser, established: boolean): void {
  const dice = new Dice(scene.seed, advertiser.number, scene.day);
  drift(advertiser.luck, dice, 0.015);
  const [leaves, runsDry, launches] = [dice.uniform(), dice.uniform(), dice.uniform()];
  if (scene.shuffleIntents) advertiser.intent = drawIntent(dice);
  const active = advertiser.units.filter((unit) => unit.state !== 'gone');
  const fedUp = discontent(overallMood(active));

  if (leaves < (0.001 + 0.03 * fedUp) * restlessness(advertiser, scene.changed)) advertiser.leaving = true;
  if (runsDry < 0.008) advertiser.fundedFrom = scene.day + dice.between(1, 5);
  const wanted = Math.max(0.1, advertiser.appetite - active.length);
  let opening = !advertiser.leaving && launches < 0.04 * wanted * (1 - fedUp) ? 1 : 0;
  if (advertiser.launched === 0) opening = Math.ceil(advertiser.appetite * (established ? 0.65 : 0.4));
  for (; opening > 0; opening--) {
    const age = established ? dice.between(1, 120) : 0;
    launch(advertiser, scene.day, age, dice, (unit) => sitting(scene, advertiser, unit, 0));
  }

  for (const unit of advertiser.units) {
    runUnit(scene, advertiser, unit);
    for (const { due, report } of unit.restatements) {
      if (due === scene.day) scene.reports.push({ ...report, reported_at: `${scene.date}T23:59:59Z` });
    }
    unit.restatements = unit.restatements.filter(({ due }) => due > scene.day);
  }
  advertiser.units = advertiser.units.filter((unit) => unit.state !== 'gone' || unit.restatements.length > 0);
  advertiser.goodwill *= 0.97;
}

/** Only some are swayed, and more so by a coupon that is worth several days of their spend. */
export function receiveCoupon(advertiser: Advertiser, amount: number): void {
  if (!advertiser.respondsToCoupons) return;
  const dailySpend = sumOf(advertiser.units, (unit) => unit.usual.cost);
  advertiser.goodwill = Math.max(advertiser.goodwill, (0.95 * amount) / (amount + 0.25 * dailySpend));
  if (advertiser.goodwill < 0.4) return;
  advertiser.leaving = false;
  for (const unit of advertiser.units) if (unit.state === 'fading') unit.state = 'running';
}
