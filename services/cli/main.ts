/** The `adkeep` command. Exit status: 0 done, 1 failed or some rows rejected, 2 wrong usage. */
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { UserError } from '../../lib/errors.ts';
import { packageFile } from '../../lib/package.ts';
import { addAuction } from './auction.ts';
import { addBacktest } from './backtest.ts';
import { addBackup } from './backup.ts';
import { addClose } from './close.ts';
import { addCluster } from './cluster.ts';
import { addCoupons } from './coupons.ts';
import { addDemo } from './demo.ts';
import { addImport } from './import.ts';
import { addIntent } from './intent.ts';
import { addModels } from './models.ts';
import { clearProgress, printable, ReaderGone, warn } from './output.ts';
import { addRun } from './run.ts';
import { addScore } from './score.ts';
import { addServe } from './serve.ts';
import { addSimulate } from './simulate.ts';
import { addStatus } from './status.ts';
import { addTrain } from './train.ts';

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
