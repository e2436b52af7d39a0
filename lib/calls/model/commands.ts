/** `adkeep train`, which trains the churn model and the call list's model together. */
import type { Command } from 'commander';
import { joinParagraphs } from '../../base/text-table.ts';
import type { ChurnSettings } from '../../churn/model/settings.ts';
import { withModelOptions } from '../../churn/training/commands.ts';
import { describeGateOutcome, describeModel } from '../../churn/training/describe.ts';
import { commandAction, type Invocation } from '../../platform/cli/command.ts';
import { limitInlining } from '../../platform/cli/compiler.ts';
import { progress } from '../../platform/cli/output.ts';
import { describeCallTraining } from './card.ts';

export function addTrainCommand(program: Command): void {
  withModelOptions(program.command('train'))
    .description('fit the models on all that has a label, and keep these settings')
    .action(
      commandAction(
        async ({ options, context }: Invocation<Partial<ChurnSettings>>) => {
          limitInlining();
          const { trainModels } = await import('./training-jobs.ts');
          return trainModels(await context(), { ...options, progress });
        },
        (result) =>
          joinParagraphs(describeModel(result), describeGateOutcome(result), describeCallTraining(result.calls)),
      ),
    );
}
