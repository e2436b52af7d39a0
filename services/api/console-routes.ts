/** Serves the console's files. They hold no data, so they need no token. */
import { fastifyStatic } from '@fastify/static';
import { packageFile } from '../../lib/base/package.ts';
import type { Routes } from '../../lib/platform/http/routes.ts';

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'content-security-policy': CONTENT_SECURITY_POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

export const consoleRoutes: Routes = async (api) => {
  api.addHook('onRequest', async (_, reply) => void reply.headers(HEADERS));
  await api.register(fastifyStatic, { root: packageFile('dist/console'), wildcard: false });
};
