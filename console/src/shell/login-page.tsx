import type { ReactNode } from 'react';
import { Refusal } from '../api/http.ts';
import { logIn } from '../api/identity.ts';
import { farewell } from '../api/session.ts';
import { Input } from '../ui/fields.tsx';
import { useSubmission } from '../ui/form.ts';
import { ErrorNote, Note } from '../ui/states.tsx';
import { useStore } from '../ui/store.ts';
import { Porch } from './brand.tsx';

export function LoginError({ error }: { readonly error: unknown }): ReactNode {
  const isUnknown = error instanceof Refusal && error.status === 401;
  return (
    <ErrorNote
      error={isUnknown ? 'The user name or the password is wrong, or the user is disabled.' : error}
    />
  );
}

export function LoginPage(): ReactNode {
  const reason = useStore(farewell);
  const { isBusy, error, onSubmit } = useSubmission((answers) =>
    logIn(answers.text('name'), answers.exact('password'), answers.optional('domain') ?? 'Default'),
  );
  return (
    <Porch title="Log in">
      {reason && <Note>{reason}</Note>}
      <form className="stack" onSubmit={onSubmit}>
        <Input
          label="User name"
          name="name"
          autoComplete="username"
          autoCapitalize="none"
          required
          autoFocus
        />
        <Input label="Password" name="password" type="password" autoComplete="current-password" required />
        <details>
          <summary>Another domain</summary>
          <Input label="Domain" name="domain" placeholder="Default" />
        </details>
        <LoginError error={error} />
        <button type="submit" className="primary" aria-busy={isBusy}>
          Log in
        </button>
      </form>
    </Porch>
  );
}
