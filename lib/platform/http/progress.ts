/** Lets a route that takes long tell its caller how far it has come. */
import { PassThrough } from 'node:stream';
import type { FastifyReply } from 'fastify';
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import type { ServiceContext } from '../process/service.ts';

export const progressQuery = z.object({
  progress: z
    .stringbool()
    .optional()
    .describe('Answer in JSON Lines: {step, share} as it goes, then {result} or {code, message}.'),
});

/**
 * Answers in JSON Lines, the last of which is what `run` returns. The status has been sent by the time that the work
 * fails, so a failure is the last line too.
 */
export function sendProgress(
  { log }: ServiceContext,
  reply: FastifyReply,
  run: (progress: Progress) => Promise<object>,
): FastifyReply {
  const lines = new PassThrough();
  const send = (line: object): boolean => lines.write(`${JSON.stringify(line)}\n`);
  function sendFailure(error: unknown): boolean {
    if (error instanceof UserError) return send({ ...error, message: error.message });
    log.error({ err: error }, 'request failed');
    return send({ code: 'internal', message: 'It failed, and the log says why.' });
  }
  const work = run((step, share) => send({ step, share }));
  reply.request.pendingWork = work;
  work.then(send, sendFailure).finally(() => lines.end());
  return reply.type('application/x-ndjson').send(lines);
}

/** Prepares a route for work that takes a whole core, and of which only one may therefore run at a time. */
export function createLongWork(context: ServiceContext, name: string) {
  let isRunning = false;
  return async <Result>(
    { progress }: z.infer<typeof progressQuery>,
    reply: FastifyReply,
    work: (progress: Progress) => Promise<Result>,
  ): Promise<Result> => {
    if (isRunning) throw new UserError('conflict', `${name} is running already. Try again when it has ended.`);
    isRunning = true;
    const run = (onProgress: Progress): Promise<Result> =>
      work(onProgress).finally(() => {
        isRunning = false;
      });
    if (!progress) return run(noProgress);
    // The route's documented answer is the plain result. Fastify ignores a reply that has been sent.
    return sendProgress(context, reply, async (onProgress) => ({ result: await run(onProgress) })) as never;
  };
}
