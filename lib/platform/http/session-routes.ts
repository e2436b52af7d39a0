/** Exchanges the short-lived token of a sign-in link for a session. */
import { UserError } from '../../base/errors.ts';
import { requireSetting } from '../process/settings.ts';
import { describeRoute, type Routes } from './routes.ts';
import { issueToken, verifyToken } from './signed-tokens.ts';
import { readBearerToken } from './tokens.ts';

export const sessionRoutes: Routes = async (api, { context }) => {
  api.get('/v1/me', describeRoute('Your name, role and owners'), async ({ actor }) => actor);
  api.post('/v1/sessions', describeRoute('Start a session, whose token lasts 30 days'), async (request) => {
    const secret = requireSetting(context.settings, 'token');
    if (verifyToken(secret, readBearerToken(request)) === 'session') {
      throw new UserError('conflict', 'A session cannot renew itself. Sign in again.');
    }
    return { token: issueToken(secret, 'session') };
  });
};
