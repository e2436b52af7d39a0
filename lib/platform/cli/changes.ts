/** Notices that a command has written to the store, and describes the command for the audit log. */
import type { Command } from 'commander';
import type { Store } from '../clickhouse/store.ts';

export interface CommandChange {
  /** Such as "adkeep models pin". */
  action: string;
  summary: string;
  /** The arguments and options after the command's name, as they were typed. */
  words: string[];
  failed: boolean;
}

export function watchWrites(store: Store, onWrite: () => void): Store {
  return {
    ...store,
    execute: (...args) => store.execute(...args).then(onWrite),
    insert: (table, rows, token) =>
      store.insert(table, rows, token).then(() => {
        if (('bytes' in rows ? rows.bytes : rows).length > 0) onWrite();
      }),
  };
}

const listLineage = (command: Command): Command[] => [...(command.parent ? listLineage(command.parent) : []), command];

export function describeCommand(command: Command): Omit<CommandChange, 'failed'> {
  const [program, ...subcommands] = listLineage(command);
  const names = subcommands.map((subcommand) => subcommand.name());
  return {
    action: [program.name(), ...names].join(' '),
    summary: command.description(),
    words: program.args.filter((word, place) => word !== names[place]),
  };
}
