/** Lists the generated pages, each with the function that renders it. */
import { renderCommands } from './commands.ts';
import { renderRoutes } from './routes.ts';
import { renderSettings } from './settings.ts';

export const GENERATED_PAGES: Record<string, () => string | Promise<string>> = {
  'docs/reference/settings.md': renderSettings,
  'docs/reference/commands.md': renderCommands,
  'docs/reference/routes.md': renderRoutes,
};
