import type { Command } from 'commander';
import { UserError } from '../base/errors.ts';
import { decimal, percent } from '../base/format.ts';
import { table } from '../base/text-table.ts';
import type { Watch } from '../churn/monitoring/jobs.ts';
import { modelTable } from '../churn/training/describe.ts';
import type { ExportedModel } from '../library/index.ts';
import { action, type Invocation } from '../platform/cli/command.ts';

const jobs = () => import('./jobs.ts');

const NO_MODEL = 'There is no model yet. Run: adkeep train';

const DECREES = [
  ['promote <id>', 'promote', 'put a model into use, whatever the gate said'],
  ['pin <id>', 'pin', 'put a model into use, and let no challenger replace it'],
  ['unpin [id]', 'unpin', 'let challengers replace the champion again'],
  ['rollback [id]', 'rollBack', 'take the champion out of use, for the one before it'],
] as const;

function renderWatches(watches: Watch[]): string {
  if (!watches.length) return 'No model has scored a day yet without hindsight.';
  return table(
    watches.slice(0, 30).map(({ day, source, level, task, model, accuracy, shifts }) => ({
      Day: day,
      Source: source,
      Kind: `${level} ${task}`,
      Model: model,
      'Real AUC': decimal(accuracy?.all.auc.value),
      'Still spending': decimal(accuracy?.still_spending.auc.value),
      Predicted: percent(accuracy?.all.predicted.value, 1),
      Happened: percent(accuracy?.all.observed.value, 1),
      Drift: shifts.flatMap(({ signal, drifted }) => (drifted ? [signal] : [])).join(', '),
    })),
  );
}

async function exportModel({ args: [named], ports }: Invocation<object>): Promise<ExportedModel> {
  const [{ findModel, scorerInUse }, { readModel }] = await Promise.all([jobs(), import('./store.ts')]);
  const opened = await ports();
  const inUse = named ? undefined : await scorerInUse(opened);
  if (inUse && !inUse.model) throw new UserError('not-found', NO_MODEL);
  const { id, task } = await findModel(opened, inUse?.id ?? named);
  return { id, task, model: await readModel(opened.store, id) };
}

export function addModels(program: Command): void {
  const models = program.command('models').description('list, promote, pin, roll back, export and monitor models');
  models
    .command('list', { isDefault: true })
    .description('every model, newest first, with its verdict at the gate')
    .action(
      action(
        async ({ ports }) => (await jobs()).listModels(await ports()),
        (listed) => (listed.length ? modelTable(listed) : NO_MODEL),
      ),
    );

  for (const [usage, job, description] of DECREES) {
    models
      .command(usage)
      .description(description)
      .action(
        action(
          async ({ args: [id], ports }) => {
            const { scorerInUse, ...decrees } = await jobs();
            const opened = await ports();
            return decrees[job](opened, id ?? (await scorerInUse(opened)).id);
          },
          ({ id, level, task, pinned }) =>
            `Model ${id} is in use for ${level} ${task}, until ${pinned ? 'it is unpinned' : 'a challenger passes the gate'}.`,
        ),
      );
  }

  models
    .command('export [id]')
    .description('print a model or a mechanism as JSON, for the library (default: the model in use)')
    .action(action(exportModel, JSON.stringify));

  models
    .command('monitor')
    .description('the real accuracy of past scores, and drift')
    .action(
      action(async ({ ports }) => {
        const { monitor, watches } = await import('../churn/monitoring/jobs.ts');
        await monitor(await ports());
        return watches(await ports());
      }, renderWatches),
    );
}
