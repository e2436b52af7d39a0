import type { Command } from 'commander';
import { count, decimal, money, percent, plural } from '../base/format.ts';
import { type Estimate, sumOf } from '../base/numbers.ts';
import { paragraphs, table } from '../base/text-table.ts';
import { action, type Invocation, integerOption, numberOption } from '../platform/cli/command.ts';
import { VERDICTS } from './effect.ts';
import { HOLDOUTS_NEEDED } from './evidence.ts';
import type { CouponReport, Preview } from './jobs.ts';
import type { ListedCoupon } from './store.ts';

const jobs = () => import('./jobs.ts');

const PREVIEW_ROWS = 30;

function renderPreview({ day, source, targeting, budget, issued, chosen }: Preview): string {
  const terms = budget === null ? 'with no limit' : `within a budget of ${money(budget)}`;
  const total = money(sumOf(chosen, ({ offer }) => offer));
  return paragraphs(
    `Preview of ${day}, source ${source}, by ${targeting} and ${terms}: ${plural(chosen.length, 'advertiser')}, ` +
      `for ${total} before a random tenth is held out.`,
    table(
      chosen.slice(0, PREVIEW_ROWS).map((one) => ({
        Advertiser: one.advertiser_id,
        Coupon: money(one.offer),
        'Spend at risk': money(one.spend_at_risk),
        ...(targeting === 'uplift' && { 'Expected saving': money(one.expected_saving) }),
        'Chosen by': one.chosen_by,
      })),
    ),
    chosen.length > PREVIEW_ROWS && `And ${count(chosen.length - PREVIEW_ROWS)} more, which --json lists.`,
    issued
      ? "This day's real coupons are out. See: adkeep coupons list"
      : 'Nothing was issued. The running service does that, when ADKEEP_COUPON_BUDGET is set.',
  );
}

const NONE = 'No coupons found. `adkeep coupons` previews them.';

const renderList = (coupons: ListedCoupon[]): string =>
  table(
    coupons.map((coupon) => ({
      Day: coupon.day,
      Advertiser: coupon.advertiser_id,
      Arm: coupon.arm,
      Amount: money(coupon.amount),
      Redeemed: money(coupon.redeemed),
      'Spend at risk': money(coupon.spend_at_risk),
      'Chosen by': coupon.chosen_by,
    })),
  ) || NONE;

const effectRow = (name: string, estimate: Estimate | null, scale = 1) => {
  if (!estimate) return [];
  const [value, low, high] = [estimate.value, estimate.low, estimate.high].map((figure) => decimal(scale * figure, 2));
  return [{ 'Effect of one coupon': name, Estimate: value, '95% from': low, to: high }];
};

function renderReport({ totals, outcome_days, effect, targeting, qini }: CouponReport): string {
  if (totals.treated + totals.holdout === 0) return NONE;
  return paragraphs(
    `${plural(totals.treated, 'coupon')} worth ${money(totals.given)}, with ${money(totals.redeemed)} reported as ` +
      `redeemed. ${count(totals.holdout)} more were held out.`,
    totals.unknown_redemptions > 0 &&
      `Left out: ${plural(totals.unknown_redemptions, 'redemption')} whose coupon_id is not the id of any trigger.`,
    `Measured over ${outcome_days} closed days, on ${count(effect.treated)} treated and ${count(effect.holdout)} ` +
      `held out. ${VERDICTS[effect.verdict]}`,
    table([
      ...effectRow('Retention, in points', effect.retention, 100),
      ...effectRow('Spend, in % of its usual', effect.share_of_usual_spend, 100),
      ...effectRow('Spend', effect.spend),
      ...effectRow('Spend net of the coupon', effect.net_spend),
    ]),
    targeting === 'risk'
      ? `Targeting is by risk until ${HOLDOUTS_NEEDED.targeting} of the holdout are measured.`
      : 'Targeting is by estimated uplift.',
    qini && "Qini curves: the rise in all their spend, as a share of each one's usual, from treating only the top.",
    qini &&
      table(
        [2, 5, 10, 15, 20].map((step) => ({
          Top: percent(step / 20),
          'By uplift': percent(qini.uplift.gains[step], 1),
          'By risk': percent(qini.risk.gains[step], 1),
          'At random': percent((qini.risk.gains[20] * step) / 20, 1),
        })),
      ),
  );
}

export function addCoupons(program: Command): void {
  const coupons = program.command('coupons').description('preview and list coupons, and see whether they pay');
  coupons
    .command('preview', { isDefault: true })
    .description('who would get a coupon for the newest closed day; issues none')
    .option('--budget <amount>', 'for a day (default: ADKEEP_COUPON_BUDGET, or no limit)', numberOption(0, 1e12))
    .option(
      '--cap <amount>',
      'on one coupon (default: ADKEEP_COUPON_CAP, or a fifth of the budget)',
      numberOption(0.01),
    )
    .action(
      action(
        async ({ options, ports }: Invocation<{ budget?: number; cap?: number }>) => {
          const { settings, ...rest } = await ports();
          const { budget: couponBudget = settings.couponBudget, cap: couponCap = settings.couponCap } = options;
          return (await jobs()).previewCoupons({ ...rest, settings: { ...settings, couponBudget, couponCap } });
        },
        (previews) => paragraphs(...previews.map(renderPreview)),
      ),
    );
  coupons
    .command('list')
    .description('those who were chosen, newest first')
    .option('--advertiser <id>', 'only this one')
    .option('--limit <n>', 'how many', integerOption(1), 50)
    .action(
      action(async ({ options, ports }: Invocation<{ advertiser?: string; limit: number }>) => {
        const { listCoupons } = await import('./store.ts');
        return listCoupons((await ports()).store, { advertiser_id: options.advertiser }, options.limit);
      }, renderList),
    );
  coupons
    .command('report')
    .description('the effect on retention and on net spend, against the holdout')
    .action(action(async ({ ports }) => (await jobs()).reportCoupons(await ports()), renderReport));
}
