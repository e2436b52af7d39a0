/** The `adkeep coupons` commands. */
import type { Command } from 'commander';
import { joinParagraphs } from '../base/text-table.ts';
import { commandAction, type Invocation, integerOption, numberOption } from '../platform/cli/command.ts';
import { renderList, renderPreview, renderReport } from './render.ts';

const importJobs = () => import('./jobs.ts');

export function addCouponCommands(program: Command): void {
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
      commandAction(
        async ({ options, context: getContext }: Invocation<{ budget?: number; cap?: number }>) => {
          const { settings, ...rest } = await getContext();
          const { budget: couponBudget = settings.couponBudget, cap: couponCap = settings.couponCap } = options;
          return (await importJobs()).previewCoupons({ ...rest, settings: { ...settings, couponBudget, couponCap } });
        },
        (previews) => joinParagraphs(...previews.map(renderPreview)),
      ),
    );
  coupons
    .command('list')
    .description('those who were chosen, newest first')
    .option('--advertiser <id>', 'only this one')
    .option('--limit <n>', 'how many', integerOption(1), 50)
    .action(
      commandAction(async ({ options, context: getContext }: Invocation<{ advertiser?: string; limit: number }>) => {
        const { listCoupons } = await import('./store.ts');
        const { loadReportingCurrency } = await import('../platform/clickhouse/reporting-currency.ts');
        const { store } = await getContext();
        const currency = await loadReportingCurrency(store);
        const listed = await listCoupons(store, { advertiser_id: options.advertiser }, options.limit);
        return listed.map((coupon) => ({ ...coupon, currency }));
      }, renderList),
    );
  coupons
    .command('report')
    .description('the effect on retention and on net spend, against the holdout')
    .action(
      commandAction(
        async ({ context: getContext }) => (await importJobs()).reportCoupons(await getContext()),
        renderReport,
      ),
    );
}
