/** The embedded deployment: every feature's routes and jobs in one process. */
import type { Context } from '../lib/platform/process/context.ts';
import { type ServeOptions, serveApplication } from '../lib/platform/process/serve.ts';
import { createJobs } from './jobs.ts';
import { routes } from './routes.ts';

export const serve = (context: Context, options: ServeOptions): Promise<void> =>
  serveApplication({ routes, createJobs }, context, options);
