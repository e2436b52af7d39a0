/** Generates the reference of commands from the help that the built `adkeep` prints for each of them. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { packageFile } from '../../lib/base/package.ts';
import { formatPage } from './markdown.ts';

const INTRODUCTION = `This page has the help of every command. To print it for one:

\`\`\`sh
adkeep score --help
\`\`\`

Results go to stdout. Progress, warnings and errors go to stderr. The exit status is 0 when done, 1 after a failure or
rejected rows, and 2 for wrong usage. Commands work beside a running \`serve\`, on the same data.

Every command takes the options that are listed under \`adkeep\` itself.`;

/** These parts are the same in every subcommand's help. */
const REPEATED_PARTS = /^Global Options:\n(?: .*\n)+\n?|^ {2}-h, --help .*\n|^ {2}help \[command\] .*\n/gm;
const EMPTY_OPTIONS = /Options:\n(?! )\n?/;

/** Commander lists subcommands last, each on a line that is indented by two spaces. */
const listSubcommands = (help: string): string[] =>
  help.split('\nCommands:\n')[1]?.match(/(?<=^ {2})[a-z][\w-]*/gm) ?? [];

/** Renders a command and its subcommands. `path` is the words after `adkeep`. */
async function renderCommand(path: string[]): Promise<string[]> {
  const args = [packageFile('dist/adkeep.js'), ...path, '--help'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: {} });
  const help = stdout.replace(REPEATED_PARTS, '').replace(EMPTY_OPTIONS, '').trimEnd();
  const heading = `${path.length > 1 ? '###' : '##'} ${['adkeep', ...path].join(' ')}`;
  const subcommands = await Promise.all(listSubcommands(help).map((name) => renderCommand([...path, name])));
  return [heading, `\`\`\`text\n${help}\n\`\`\``, ...subcommands.flat()];
}

export async function renderCommands(): Promise<string> {
  return formatPage('Commands', "each feature's commands.ts", [INTRODUCTION, ...(await renderCommand([]))]);
}
