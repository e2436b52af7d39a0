import { type Command, Option } from 'commander';
import { paragraphs } from '../../base/text-table.ts';
import { action, type Invocation, integerOption, numberOption } from '../../platform/cli/command.ts';
import { progress } from '../../platform/cli/output.ts';
import { type ChurnSettings, FORMS, TASKS } from '../model/settings.ts';
import { outcome, trust } from './describe.ts';

const LEVELS = ['unit', 'advertiser'];

export const withKindOptions = (command: Command): Command =>
  command
    .addOption(new Option('--level <level>', 'whom to score (default: as last trained, or unit)').choices(LEVELS))
    .addOption(new Option('--task <task>', 'what to predict (default: as last trained, or churn)').choices(TASKS));

/** Each is optional, and has no default here: one that is left out keeps its last value. */
export const withModelOptions = (command: Command): Command =>
  withKindOptions(command)
    .option('--epsilon <n>', 'spend of at most this counts as none (at first: 10)', numberOption())
    .option('--window <days>', 'the days that the model reads (at first: 10)', integerOption(1, 90))
    .option('--horizon <days>', 'the days that it predicts (at first: 10 for churn, else 7)', integerOption(1, 90))
    .option('--seed <n>', 'the same seed and data give the same model (at first: 1)', integerOption())
    .addOption(new Option('--form <form>', "our wider network, or the paper's own (at first: wide)").choices(FORMS));

export function addTrain(program: Command): void {
  withModelOptions(program.command('train'))
    .description('fit a model on all that has a label, and keep these settings')
    .action(
      action(
        async ({ options, ports }: Invocation<Partial<ChurnSettings>>) => {
          const { train } = await import('./jobs.ts');
          return train(await ports(), { ...options, progress });
        },
        (training) => paragraphs(trust(training), outcome(training)),
      ),
    );
}
