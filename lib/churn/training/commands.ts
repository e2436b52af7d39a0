/** The options of `adkeep train`, which other commands share. */
import { type Command, Option } from 'commander';
import { integerOption, numberOption } from '../../platform/cli/command.ts';
import { FORMS, TASKS } from '../model/settings.ts';

const LEVELS = ['unit', 'advertiser'];
const MAX_DAYS = 90;

export const withTargetOptions = (command: Command): Command =>
  command
    .addOption(new Option('--level <level>', 'whom to score (default: unit)').choices(LEVELS))
    .addOption(new Option('--task <task>', 'what to predict (default: churn)').choices(TASKS));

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
