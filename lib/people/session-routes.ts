/** Starts a session, with a token or at the identity provider, and ends it. */
import * as z from 'zod';
import { UserError } from '../base/errors.ts';
import { describeRoute, type Routes } from '../platform/http/routes.ts';
import { issueToken, verifyToken } from '../platform/http/signed-tokens.ts';
import { issueSession } from '../platform/http/tokens.ts';
import { requireSetting } from '../platform/process/settings.ts';
import { identifyPerson } from './identity.ts';
import type { Flow, Provider } from './oidc.ts';
import { endSession, recordSignIn, spendLink } from './store.ts';

export const sessionRoutes: Routes = async (api, { context: { store, settings } }) => {
  api.get('/v1/me', describeRoute('Your name, role and owners'), async ({ actor }) => actor);
  api.post(
    '/v1/sessions',
    describeRoute('Exchange a token or a link for a session with the same rights, which lasts 30 days', {}, 'read'),
    async ({ actor, session }) => {
      if (session && !(session.isLink && (await spendLink(store, session)))) {
        throw new UserError('conflict', 'A session cannot renew itself, and a link works once. Sign in again.');
      }
      return { token: issueSession(settings, 'session', actor) };
    },
  );
  api.delete('/v1/sessions/current', describeRoute('End your session', {}, 'read'), async ({ session }) => {
    if (session) await endSession(store, session);
    return { ended: Boolean(session) };
  });
};

/** The provider refuses a `redirect_uri` that is not registered with it, so adkeep need not know its own address. */
const startBody = z.strictObject({ redirect_uri: z.url({ protocol: /^https?$/ }).max(2000) });
const finishBody = z.strictObject({ flow: z.string(), query: z.string() });

/** These routes come before there is a session, so they are outside /v1 and need no token. */
export const signInRoutes: Routes = async (api, { context: { store, settings, log } }) => {
  let provider: Provider | undefined;

  /** The provider is discovered on first use, so that adkeep starts and takes records while it is down. */
  async function askProvider<Result>(ask: (provider: Provider) => Promise<Result>): Promise<Result> {
    if (!settings.oidcIssuer) throw new UserError('not-found', 'No identity provider is set up. Use a token.');
    try {
      provider ??= await (await import('./oidc.ts')).discoverProvider(settings);
      return await ask(provider);
    } catch (thrown) {
      const { message, error, error_description, cause } = thrown as Error & Record<string, string | undefined>;
      const reason = error_description ?? error ?? (cause instanceof Error ? cause.message : message);
      // The whole error is not logged, because it may hold the provider's tokens.
      log.warn({ reason }, 'a sign-in failed');
      throw new UserError('conflict', `Signing in at the identity provider failed: ${reason}`);
    }
  }

  api.get('/sign-in', describeRoute('Whether people sign in at an identity provider'), async () => ({
    has_provider: Boolean(settings.oidcIssuer),
  }));
  api.post(
    '/sign-in/start',
    describeRoute("The address of the identity provider's sign-in page", { body: startBody }),
    async ({ body }) => {
      const { url, flow } = await askProvider((provider) => provider.start(body.redirect_uri));
      return { url, flow: issueToken(requireSetting(settings, 'token'), 'flow', Date.now(), flow) };
    },
  );
  api.post(
    '/sign-in/finish',
    describeRoute("Exchange the provider's answer for a session, which lasts 12 hours", { body: finishBody }),
    async ({ body }) => {
      const flow = verifyToken<Flow>(requireSetting(settings, 'token'), ['flow'], body.flow);
      if (!flow) throw new UserError('invalid', 'That sign-in took too long, or began in another tab. Sign in again.');
      const person = identifyPerson(await askProvider((provider) => provider.finish(flow, body.query)), settings);
      await recordSignIn(store, person);
      return { token: issueSession(settings, 'person', person) };
    },
  );
};
