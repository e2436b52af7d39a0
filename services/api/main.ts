/** The api service: the HTTP API and the console, without the jobs that `serve` runs beside them. */
import { addApi } from '../../lib/platform/http/api.ts';
import type { Replica } from '../../lib/platform/process/replica.ts';
import { routes } from '../routes.ts';

export const start = ({ lifecycle, context }: Replica): Promise<void> => addApi(lifecycle.http, context, routes);
