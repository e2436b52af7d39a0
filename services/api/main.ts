/** The HTTP API and the console, without the jobs that `serve` runs beside them. */
import type { Replica } from '../replica.ts';
import { addApi } from './api.ts';

export default ({ shell, service }: Replica): Promise<void> => addApi(shell.http, service);
