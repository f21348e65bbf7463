import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call } from '../api/http.ts';
import { logIn } from '../api/identity.ts';
import { setSession } from '../api/session.ts';
import { Input } from '../ui/fields.tsx';
import { useSubmission } from '../ui/form.ts';
import { ErrorNote } from '../ui/states.tsx';
import { Porch } from './brand.tsx';
import { NewPasswordFields, newPasswordIn } from './new-password.tsx';

const LINKS = '/berth/v1/password-links';

interface Holder {
  readonly user: { readonly name: string; readonly domain_name: string };
}

export function SetPasswordPage({ token }: { readonly token: string }): ReactNode {
  const link = useQuery({
    queryKey: [LINKS, token],
    queryFn: () => call<Holder>('POST', `${LINKS}/check`, { token }),
    staleTime: 'static',
  });
  const { isBusy, error, onSubmit } = useSubmission(async (answers) => {
    const password = newPasswordIn(answers);
    const { user } = await call<Holder>('POST', `${LINKS}/redeem`, { token, password });
    setSession(undefined, 'Your password is set.');
    location.replace('#/');
    // If this fails, the login page is there, and will say why.
    await logIn(user.name, password, user.domain_name).catch(() => undefined);
  });
  return (
    <Porch title="Set your password">
      <ErrorNote error={link.error}>
        <a href="#/">Log in</a>
      </ErrorNote>
      {link.data && (
        <form className="stack" onSubmit={onSubmit}>
          <Input label="User name" value={link.data.user.name} autoComplete="username" readOnly />
          <NewPasswordFields />
          <ErrorNote error={error} />
          <button type="submit" className="primary" aria-busy={isBusy}>
            Set password
          </button>
        </form>
      )}
    </Porch>
  );
}
