/** `adkeep train`, and the options that other commands share with it. */
import { type Command, Option } from 'commander';
import { joinParagraphs } from '../../base/text-table.ts';
import { commandAction, type Invocation, integerOption, numberOption } from '../../platform/cli/command.ts';
import { progress } from '../../platform/cli/output.ts';
import { type ChurnSettings, FORMS, TASKS } from '../model/settings.ts';
import { describeGateOutcome, describeModel } from './describe.ts';

const LEVELS = ['unit', 'advertiser'];
const MAX_DAYS = 90;

export const withTargetOptions = (command: Command): Command =>
  command
    .addOption(new Option('--level <level>', 'whom to score (default: as last trained, or unit)').choices(LEVELS))
    .addOption(new Option('--task <task>', 'what to predict (default: as last trained, or churn)').choices(TASKS));

/** None of these has a default here, because a setting that is left out keeps its saved value. */
export const withModelOptions = (command: Command): Command =>
  withTargetOptions(command)
    .option('--epsilon <n>', 'spend of at most this counts as none (at first: 10)', numberOption())
    .option('--window <days>', 'the days that the model reads (at first: 10)', integerOption(1, MAX_DAYS))
    .option(
      '--horizon <days>',
      'the days that it predicts (at first: 10 for churn, else 7)',
      integerOption(1, MAX_DAYS),
    )
    .option('--seed <n>', 'the same seed and data give the same model (at first: 1)', integerOption())
    .addOption(new Option('--form <form>', "our wider network, or the paper's own (at first: wide)").choices(FORMS));

export function addTrainCommand(program: Command): void {
  withModelOptions(program.command('train'))
    .description('fit a model on all that has a label, and keep these settings')
    .action(
      commandAction(
        async ({ options, context }: Invocation<Partial<ChurnSettings>>) => {
          const { train } = await import('./jobs.ts');
          return train(await context(), { ...options, progress });
        },
        (result) => joinParagraphs(describeModel(result), describeGateOutcome(result)),
      ),
    );
}
