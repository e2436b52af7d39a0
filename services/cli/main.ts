/** The `adkeep` command. Exit status: 0 done, 1 failed or some rows rejected, 2 wrong usage. */
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { addAuction } from '../../lib/auction/commands.ts';
import { UserError } from '../../lib/base/errors.ts';
import { packageFile } from '../../lib/base/package.ts';
import { addRun } from '../../lib/calls/run/commands.ts';
import { addBacktest } from '../../lib/churn/backtest/commands.ts';
import { addIntent } from '../../lib/churn/intent/commands.ts';
import { addScore } from '../../lib/churn/scoring/commands.ts';
import { addTrain } from '../../lib/churn/training/commands.ts';
import { addCoupons } from '../../lib/coupons/commands.ts';
import { addClose } from '../../lib/ingest/days/commands.ts';
import { addImport } from '../../lib/ingest/imports/commands.ts';
import { clearProgress, printable, ReaderGone, warn } from '../../lib/platform/cli/output.ts';
import { addModels } from '../../lib/registry/commands.ts';
import { addSimulate } from '../../lib/simulator/commands.ts';
import { addBackup } from './backup.ts';
import { addCluster } from './cluster.ts';
import { addDemo } from './demo.ts';
import { addServe } from './serve.ts';
import { addStatus } from './status.ts';

const { description, version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));

const program = new Command('adkeep')
  .description(description)
  .version(version)
  .option('--data <dir>', 'the embedded store, created when missing (default: ADKEEP_DATA, or ./.adkeep)')
  .option('--json', 'print the result as one JSON value')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: (text, write) => write(printable(text)) })
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();

const areas = [
  addRun,
  addImport,
  addClose,
  addStatus,
  addTrain,
  addScore,
  addBacktest,
  addModels,
  addCoupons,
  addAuction,
  addIntent,
  addServe,
  addBackup,
  addCluster,
  addSimulate,
  addDemo,
];
for (const addCommands of areas) addCommands(program);

/** Says what went wrong, and gives the exit status. Only a fault of our own shows its stack. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const isOurs = !(error instanceof UserError) && !(error as NodeJS.ErrnoException).syscall;
  warn(`error: ${isOurs ? ((error as Error).stack ?? error) : (error as Error).message}`);
  return error instanceof UserError && error.code === 'usage' ? 2 : 1;
}

program
  .parseAsync()
  .catch((error) => {
    if (!(error instanceof ReaderGone)) process.exitCode = explain(error);
  })
  .finally(clearProgress);
