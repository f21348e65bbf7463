import type { ReactNode } from 'react';
import { currentSession, identityOf } from '../api/session.ts';
import { usePlace } from '../ui/location.ts';
import { useStore } from '../ui/store.ts';
import { Frame } from './frame.tsx';
import { LoginPage } from './login-page.tsx';
import { SetPasswordPage } from './set-password-page.tsx';

export function App(): ReactNode {
  const session = useStore(currentSession);
  const { parts, query } = usePlace();
  if (parts[0] === 'set-password') return <SetPasswordPage token={query.get('token') ?? ''} />;
  return session ? <Frame key={identityOf(session)} /> : <LoginPage />;
}
