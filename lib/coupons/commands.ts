/** The `adkeep coupons` commands. */
import type { Command } from 'commander';
import { joinParagraphs } from '../base/text-table.ts';
import { commandAction, type Invocation, integerOption, numberOption } from '../platform/cli/command.ts';
import { HOLDOUT_SHARES, MAX_BUDGET, type ProgrammeChange } from './programme.ts';
import { renderExclusions, renderList, renderPreview, renderProgramme, renderReport } from './render.ts';

const importJobs = () => import('./jobs.ts');
const importProgrammeStore = () => import('./programme-store.ts');

type TermOptions = Partial<Record<'budget' | 'min' | 'cap' | 'holdout', number>>;

const withTermOptions = (command: Command): Command =>
  command
    .option('--budget <amount>', 'for a day (at first ADKEEP_COUPON_BUDGET)', numberOption(0, MAX_BUDGET))
    .option('--min <amount>', 'give no coupon that is smaller (at first 0)', numberOption(0, MAX_BUDGET))
    .option(
      '--cap <amount>',
      'on one coupon (at first ADKEEP_COUPON_CAP, or a fifth of the budget)',
      numberOption(0.01, MAX_BUDGET),
    )
    .option(
      '--holdout <share>',
      'of those chosen, who get nothing (at first 0.1)',
      numberOption(HOLDOUT_SHARES.min, HOLDOUT_SHARES.max),
    );

const toChange = ({ budget, min, cap, holdout }: TermOptions): ProgrammeChange => ({
  budget,
  min_amount: min,
  max_amount: cap,
  holdout_share: holdout,
});

/** `running` is left as it is if it is undefined. */
const changeAction = (running?: boolean) =>
  commandAction(async ({ options, context: getContext }: Invocation<TermOptions>) => {
    const { loadReportingCurrency } = await import('../platform/clickhouse/reporting-currency.ts');
    const context = await getContext();
    const programme = await (await importProgrammeStore()).changeProgramme(context, { ...toChange(options), running });
    return { ...programme, currency: await loadReportingCurrency(context.store) };
  }, renderProgramme);

const exclusionAction = (excluded: boolean) =>
  commandAction(
    async ({ args, context }) => (await importProgrammeStore()).setExcluded((await context()).store, args, excluded),
    renderExclusions,
  );

export function addCouponCommands(program: Command): void {
  const coupons = program.command('coupons').description('preview, start and list coupons, and see whether they pay');
  withTermOptions(coupons.command('preview', { isDefault: true }))
    .description('who would get a coupon for the newest closed day; issues and stores nothing')
    .action(
      commandAction(
        async ({ options, context }: Invocation<TermOptions>) =>
          (await importJobs()).previewCoupons(await context(), toChange(options)),
        (previews) => joinParagraphs(...previews.map(renderPreview)),
      ),
    );
  withTermOptions(coupons.command('start'))
    .description('let the running service issue coupons on each closed day')
    .action(changeAction(true));
  coupons.command('pause').description('issue no more coupons until they are started').action(changeAction(false));
  withTermOptions(coupons.command('terms')).description('show the terms, or change them').action(changeAction());
  coupons
    .command('exclude [ids...]')
    .description('never choose these advertisers, and list all who are excluded')
    .action(exclusionAction(true));
  coupons.command('include <ids...>').description('take an exclusion back').action(exclusionAction(false));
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
