import type { ReactNode } from 'react';
import type { Server } from '../api/compute.ts';
import { Status } from '../ui/status.tsx';

export function ServerStatus({ server }: { readonly server: Server }): ReactNode {
  const task = server['OS-EXT-STS:task_state'];
  return (
    <>
      <Status value={server.status} /> {task && <span className="muted">{task.replaceAll('_', ' ')}…</span>}
    </>
  );
}
