/** `adkeep models`: lists, promotes, pins, rolls back and exports models. */
import type { Command } from 'commander';
import { UserError } from '../base/errors.ts';
import { commandAction, type Invocation } from '../platform/cli/command.ts';
import type { Context } from '../platform/process/context.ts';
import type { ListedModel } from './models.ts';

const NO_MODEL = 'There is no model yet. Run: adkeep train';

const OVERRIDES = [
  ['promote <id>', 'promote', 'put a model into use, whatever the gate said'],
  ['pin <id>', 'pin', 'put a model into use, and let no challenger replace it'],
  ['unpin [id]', 'unpin', 'let challengers replace the champion again'],
  ['rollback [id]', 'rollBack', 'take the champion out of use, for the one before it'],
] as const;

/** What the commands need from a feature that understands the cards. */
interface ModelDetails {
  renderModels(models: ListedModel[]): string;
  /** Finds the model that a command means when it is given no id. */
  findDefaultId(context: Context): Promise<string | undefined>;
}

function describeChampion({ id, level, task, pinned }: ListedModel): string {
  const end = pinned ? 'it is unpinned' : 'a challenger passes the gate';
  return `Model ${id} is in use for ${level} ${task}, until ${end}.`;
}

/** Returns the `models` command, so that a feature can add subcommands of its own. */
export function addModelsCommand(program: Command, { renderModels, findDefaultId }: ModelDetails): Command {
  const models = program.command('models').description('list, promote, pin, roll back, export and monitor models');

  async function resolveId({ args, context }: Invocation<object>): Promise<string> {
    const id = args[0] ?? (await findDefaultId(await context()));
    if (id === undefined) throw new UserError('not-found', NO_MODEL);
    return id;
  }

  models
    .command('list', { isDefault: true })
    .description('every model, newest first, with its verdict at the gate')
    .action(
      commandAction(
        async ({ context }) => (await import('./jobs.ts')).listModels(await context()),
        (listed) => (listed.length > 0 ? renderModels(listed) : NO_MODEL),
      ),
    );

  for (const [usage, override, description] of OVERRIDES) {
    models
      .command(usage)
      .description(description)
      .action(
        commandAction(async (invocation: Invocation<object>) => {
          const jobs = await import('./jobs.ts');
          return jobs[override](await invocation.context(), await resolveId(invocation));
        }, describeChampion),
      );
  }

  models
    .command('export [id]')
    .description('print a model or a mechanism as JSON, for the library (default: the model in use)')
    .action(
      commandAction(async (invocation: Invocation<object>) => {
        const { findModel } = await import('./jobs.ts');
        const { loadModel } = await import('./store.ts');
        const context = await invocation.context();
        const { id, task } = await findModel(context, await resolveId(invocation));
        return { id, task, model: await loadModel(context.store, id) };
      }, JSON.stringify),
    );

  return models;
}
