/** The `adkeep contacts` commands. */
import { userInfo } from 'node:os';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { commandAction, type Invocation, integerOption } from '../../platform/cli/command.ts';
import {
  type Contact,
  MAX_NOTE_LENGTH,
  OUTCOME_LABELS,
  OUTCOMES,
  type Outcome,
  REST,
  takesOffList,
} from './contact.ts';

function describeContact({ time, advertiser_id, unit_id, outcome, author, note }: Contact): string {
  const subject = unit_id ? `${advertiser_id}, unit ${unit_id}` : advertiser_id;
  const heading = `${time.slice(0, 16).replace('T', ' ')} UTC  ${subject}: ${OUTCOME_LABELS[outcome]} (${author})`;
  return note ? `${heading}\n    ${note.replace(/\s+/g, ' ')}` : heading;
}

async function list({ args, options, context }: Invocation<{ source?: string; limit: number }>): Promise<Contact[]> {
  const { listContacts } = await import('./store.ts');
  return listContacts((await context()).store, { source: options.source, advertiser_id: args[0] }, options.limit);
}

interface AddOptions {
  outcome: Outcome;
  note?: string;
  unit?: string;
  source?: string;
  author?: string;
}

async function add({ args, options, context }: Invocation<AddOptions>): Promise<Contact> {
  const { logContact } = await import('./jobs.ts');
  const { outcome, note = '', unit, source, author = userInfo().username } = options;
  return logContact(await context(), { advertiser_id: args[0], unit_id: unit, source, author, outcome, note });
}

function renderAdded(contact: Contact): string {
  const effect = `\nIt is off the call list for ${REST.days} days, unless its loss at risk doubles.`;
  return describeContact(contact) + (takesOffList(contact.outcome) ? effect : '');
}

function noteOption(text: string): string {
  if (text.length > MAX_NOTE_LENGTH) throw new InvalidArgumentError(`Give at most ${MAX_NOTE_LENGTH} characters.`);
  return text.trim();
}

export function addContactCommands(program: Command): void {
  const contacts = program.command('contacts').description('the log of who contacted which advertiser');
  contacts
    .command('list [advertiser]', { isDefault: true })
    .description('the latest contacts, with everyone or with the advertiser that has this id')
    .option('--source <name>', 'only this source')
    .option('--limit <n>', 'at most this many', integerOption(1), 50)
    .action(commandAction(list, (found) => found.map(describeContact).join('\n') || 'No contact has been logged.'));
  contacts
    .command('add <advertiser>')
    .description('log a contact with the advertiser that has this id')
    .addOption(new Option('--outcome <outcome>', 'how it went').choices(OUTCOMES).default('reached'))
    .option('--note <text>', 'what was said', noteOption)
    .option('--unit <id>', 'the unit that it was about')
    .option('--source <name>', 'needed if several sources have the advertiser')
    .option('--author <name>', 'who made the contact (default: your user name)')
    .action(commandAction(add, renderAdded));
}
