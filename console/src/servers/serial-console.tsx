import { type ReactNode, useEffect, useRef, useState } from 'react';
import { serverPath } from '../api/compute.ts';
import { call } from '../api/http.ts';
import { ErrorNote } from '../ui/states.tsx';

async function addressFor(id: string): Promise<string> {
  const body = { remote_console: { protocol: 'serial', type: 'serial' } };
  const reply = await call<{ remote_console: { url: string } }>(
    'POST',
    `${serverPath(id)}/remote-consoles`,
    body,
  );
  return reply.remote_console.url;
}

function Connection({ id, reconnect }: { id: string; reconnect(): void }): ReactNode {
  const screen = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const [state, setState] = useState('Connecting…');
  const [error, setError] = useState<unknown>();

  useEffect(() => {
    let isWanted = true;
    let close: (() => void) | undefined;
    const connect = async (): Promise<void> => {
      // The terminal is larger than the rest of the console, and few pages need it.
      const [{ openTerminal }, url] = await Promise.all([import('./terminal.ts'), addressFor(id)]);
      if (!isWanted || !screen.current) return;
      close = openTerminal(screen.current, url, {
        onOpen: () =>
          setState('Connected. Press Enter for a prompt, and Shift+Escape to leave the terminal.'),
        onClose: () => setState('The connection has closed.'),
        onLeave: () => button.current?.focus(),
      });
    };
    connect().catch(setError);
    return () => {
      isWanted = false;
      close?.();
    };
  }, [id]);

  return (
    <>
      <div className="toolbar">
        <button ref={button} type="button" onClick={reconnect}>
          Reconnect
        </button>
        <span className="muted" role="status">
          {!error && state}
        </span>
      </div>
      <ErrorNote error={error} />
      <div ref={screen} className="screen terminal-screen" hidden={Boolean(error)} />
    </>
  );
}

export function SerialConsole({ id }: { readonly id: string }): ReactNode {
  const [attempt, setAttempt] = useState(0);
  return <Connection key={attempt} id={id} reconnect={() => setAttempt(attempt + 1)} />;
}
