/** Churn's commands: score, models and intent. */
import type { Command } from 'commander';
import type { Context } from '../platform/process/context.ts';
import { addModelsCommand } from '../registry/commands.ts';
import { addIntentCommands } from './intent/commands.ts';
import { addMonitorCommand } from './monitoring/commands.ts';
import { addScoreCommand } from './scoring/commands.ts';
import { renderModelTable } from './training/describe.ts';

/** Without an id, `adkeep models` means the champion for unit churn. */
async function findDefaultId(context: Context): Promise<string | undefined> {
  const { loadActiveScorer } = await import('./scoring/scorer-store.ts');
  const { id, model } = await loadActiveScorer(context);
  return model && id;
}

export function addChurnCommands(program: Command): void {
  addScoreCommand(program);
  const models = addModelsCommand(program, { renderModels: renderModelTable, findDefaultId });
  addMonitorCommand(models);
  addIntentCommands(program);
}
