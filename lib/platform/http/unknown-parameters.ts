/** Refuses a query parameter that its route does not have. A misspelt filter would otherwise give the unfiltered list. */
import type { onRouteHookHandler, preValidationHookHandler } from 'fastify';
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';

function listParameters(schema: unknown): string[] {
  const described =
    schema instanceof z.ZodType ? z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) : schema;
  return Object.keys((described as { properties?: object } | undefined)?.properties ?? {});
}

export const refuseUnknownParameters: onRouteHookHandler = (route) => {
  if (!route.url.startsWith('/v1/')) return;
  const schema = route.schema?.querystring ?? route.config?.documented?.querystring;
  let known: string[] | undefined;
  const check: preValidationHookHandler = ({ query }, _reply, done) => {
    for (const name of Object.keys(query as object)) {
      known ??= listParameters(schema);
      if (known.includes(name)) continue;
      const choices = known.join(', ') || 'none';
      return done(new UserError('invalid', `"${name}" is not a parameter of this route. It takes ${choices}.`));
    }
    done();
  };
  route.preValidation = [check, route.preValidation ?? []].flat() as preValidationHookHandler[];
};
