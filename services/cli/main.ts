/** Runs the `adkeep` command. It exits with 0 on success, 1 on a failure or rejected rows, and 2 on wrong usage. */
import { runProgram } from '../../lib/platform/cli/run.ts';
import { createProgram } from './program.ts';

runProgram(createProgram());
