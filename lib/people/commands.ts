/** The `adkeep people` and `adkeep audit` commands, and the audit log's entry for any command. */
import { hostname, userInfo } from 'node:os';
import type { Command } from 'commander';
import { attempt, upperFirst } from 'es-toolkit';
import { UserError } from '../base/errors.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import type { CommandChange } from '../platform/cli/changes.ts';
import { commandAction, type Invocation, integerOption } from '../platform/cli/command.ts';
import type { Context } from '../platform/process/context.ts';
import { type AuditEntry, formatDetails, withoutNoteOption } from './audit.ts';
import type { Person } from './identity.ts';
import type { OwnerMapping } from './store.ts';

/** A command needs no token, so the account that ran it is all that is known. In a container it may have no name. */
function describeAccount(): string {
  const [, account] = attempt(userInfo);
  return `${process.env.SUDO_USER ?? account?.username ?? `user ${process.getuid?.()}`} on ${hostname()}`;
}

export async function recordCommand({ store }: Context, { words, summary, ...change }: CommandChange): Promise<void> {
  const { appendAuditEntry } = await import('./audit-store.ts');
  const details = { arguments: withoutNoteOption(words) };
  await appendAuditEntry(store, { ...change, actor: describeAccount(), summary: upperFirst(summary), details });
}

const formatTime = (time: string): string => time.slice(0, 19).replace('T', ' ');

const renderPeople = ({ items }: { items: Person[] }): string =>
  items.length === 0
    ? 'Nobody has signed in at an identity provider, and nobody has owners.'
    : formatTable(
        items.map(({ name, role, signed_in_at, owners }) => ({
          Person: name,
          Role: role ?? '',
          'Last sign-in (UTC)': signed_in_at ? formatTime(signed_in_at) : 'never',
          Owners: owners.join(', '),
        })),
      );

async function runMap({ args: [name, ...owners], context }: Invocation<object>): Promise<OwnerMapping> {
  if ([name, ...owners].some((text) => !text.trim())) throw new UserError('usage', 'A name must not be empty.');
  return (await import('./store.ts')).mapOwners((await context()).store, name, owners);
}

const renderMapping = ({ name, owners }: OwnerMapping): string =>
  `${name} now starts on ${owners.length > 0 ? `the advertisers of ${owners.join(', ')}` : 'all advertisers'}.`;

interface AuditList {
  items: AuditEntry[];
  has_more: boolean;
}

async function runAudit({ options, context }: Invocation<{ search?: string; limit: number }>): Promise<AuditList> {
  const { listAuditEntries } = await import('./audit-store.ts');
  const { search, limit } = options;
  const found = await listAuditEntries((await context()).store, { search, limit: limit + 1 });
  return { items: found.slice(0, limit), has_more: found.length > limit };
}

function renderAudit({ items, has_more }: AuditList): string {
  if (items.length === 0) return 'No change was found.';
  const rows = items.map(({ time, actor, action, details, failed }) => ({
    'Time (UTC)': formatTime(time),
    Who: actor,
    What: failed ? `${action} (failed)` : action,
    Details: formatDetails(details),
  }));
  return joinParagraphs(formatTable(rows), has_more && 'There are older changes. Raise --limit to see them.');
}

export function addPeopleCommands(program: Command): void {
  const people = program.command('people').description('list people, and map them to owners');
  people
    .command('list', { isDefault: true })
    .description('everyone who has signed in or has owners')
    .action(
      commandAction(
        async ({ context }) => ({ items: await (await import('./store.ts')).listPeople((await context()).store) }),
        renderPeople,
      ),
    );
  people
    .command('map <person> [owners...]')
    .description("replace a person's owners, or with none given, remove them")
    .action(commandAction(runMap, renderMapping));

  program
    .command('audit')
    .description('list who changed what, newest first')
    .option('--search <text>', 'only the changes that mention this, such as a person or an id')
    .option('--limit <n>', 'how many to list', integerOption(1, 1_000_000), 50)
    .action(commandAction(runAudit, renderAudit));
}
