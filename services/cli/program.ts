/** Lists every command of `adkeep`. Each loads its heavy code only when it runs, so that --help stays fast. */
import { readFileSync } from 'node:fs';
import { addAuctionCommands } from '../../lib/auction/commands.ts';
import { packageFile } from '../../lib/base/package.ts';
import { addBacktestCommand } from '../../lib/calls/backtest/commands.ts';
import { addCallCommands } from '../../lib/calls/commands.ts';
import { addTrainCommand } from '../../lib/calls/model/commands.ts';
import { addChurnCommands } from '../../lib/churn/commands.ts';
import { addCouponCommands } from '../../lib/coupons/commands.ts';
import { addForgettingCommands } from '../../lib/forgetting/commands.ts';
import { addIngestCommands } from '../../lib/ingest/commands.ts';
import { addPeopleCommands, recordCommand } from '../../lib/people/commands.ts';
import { addClusterCommands } from '../../lib/platform/cli/cluster-commands.ts';
import { Program } from '../../lib/platform/cli/command.ts';
import { printable } from '../../lib/platform/cli/output.ts';
import { addSimulatorCommands } from '../../lib/simulator/commands.ts';
import { addDemoCommand } from '../../lib/simulator/demo/commands.ts';
import { SERVICE_NAMES } from '../names.ts';
import { addStatusCommand } from '../status/commands.ts';
import { addBackupCommands } from './backup.ts';
import { addServeCommand } from './serve.ts';

const openContext = async (data?: string) => (await import('../context.ts')).openCommandContext(data);
const loadImportKinds = async () => (await import('../import-kinds.ts')).importKinds;

export function createProgram(): Program {
  const { description, version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));

  const program = new Program('adkeep', openContext, recordCommand)
    .description(description)
    .version(version)
    .option('--data <dir>', 'the embedded store, created when missing (default: ADKEEP_DATA, or ./.adkeep)')
    .option('--json', 'print the result as one JSON value')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();

  // --help lists the commands in this order.
  addCallCommands(program, loadImportKinds);
  addIngestCommands(program, loadImportKinds);
  addStatusCommand(program);
  addTrainCommand(program);
  addBacktestCommand(program);
  addChurnCommands(program);
  addCouponCommands(program);
  addAuctionCommands(program);
  addForgettingCommands(program);
  addPeopleCommands(program);
  addServeCommand(program);
  addBackupCommands(program);
  addClusterCommands(program, SERVICE_NAMES, async () => (await import('../cluster.ts')).cluster);
  addSimulatorCommands(program);
  addDemoCommand(program, async (context, options) => (await import('../serve.ts')).serve(context, options));
  return program;
}
