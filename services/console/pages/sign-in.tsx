/** The page for those who have no session. */
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Notice } from '../components/layout.tsx';
import { goToProvider, signInWithToken } from '../session.ts';

const TokenForm = (): ReactNode => (
  <form className="stack" action={(form) => signInWithToken(String(form.get('token')).trim())}>
    <p className="muted">Open the link that adkeep printed when it started, or paste your token.</p>
    <label className="field">
      Token
      <input name="token" type="password" autoComplete="current-password" required />
    </label>
    <button type="submit" className="primary">
      Sign in
    </button>
  </form>
);

export function SignInPage({ error }: { error: string }): ReactNode {
  const { data, isPending } = useQuery<{ has_provider: boolean }>({
    queryKey: ['sign-in'],
    queryFn: async () => (await fetch('sign-in')).json(),
  });
  if (isPending) return null;
  return (
    <main className="sign-in">
      <div className="card stack">
        <p className="brand">adkeep</p>
        <h1>Sign in</h1>
        {error && <Notice tone="bad">{error}</Notice>}
        {data?.has_provider ? (
          <>
            <button type="button" className="primary" onClick={goToProvider}>
              Sign in with your work account
            </button>
            <details>
              <summary>Use a token instead</summary>
              <TokenForm />
            </details>
          </>
        ) : (
          <TokenForm />
        )}
      </div>
    </main>
  );
}
