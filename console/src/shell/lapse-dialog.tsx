import type { ReactNode } from 'react';
import { logIn } from '../api/identity.ts';
import { hasLapsed, setSession, useSession } from '../api/session.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Input } from '../ui/fields.tsx';
import { useSubmission } from '../ui/form.ts';
import { useStore } from '../ui/store.ts';
import { LoginError } from './login-page.tsx';

function PasswordForm(): ReactNode {
  const { user, project } = useSession();
  const { isBusy, error, onSubmit } = useSubmission((answers) =>
    logIn(user.name, answers.exact('password'), user.domain.name, project.id),
  );
  return (
    <form onSubmit={onSubmit}>
      <div className="stack">
        <p>Log in again as {user.name}, to go on where you were.</p>
        <Input label="Password" name="password" type="password" autoComplete="current-password" required />
        <LoginError error={error} />
      </div>
      <footer>
        <button type="button" onClick={() => setSession(undefined)}>
          Log out
        </button>
        <button type="submit" className="primary" aria-busy={isBusy}>
          Log in
        </button>
      </footer>
    </form>
  );
}

/** It hides the page but keeps it, so that what was typed, an upload or a drain outlasts the token. */
export function LapseDialog(): ReactNode {
  if (!useStore(hasLapsed)) return null;
  return (
    <div className="curtain">
      <Dialog title="Your session has ended" isBusy onClose={() => setSession(undefined)}>
        <PasswordForm />
      </Dialog>
    </div>
  );
}
