import { ON_NODES, type ServerRequest, suitsState, suitsTask } from '../../../src/portable/index.ts';
import { act, isBareMetal, type Server, serverPath } from '../api/compute.ts';
import { call } from '../api/http.ts';
import { isOperator, type Session } from '../api/session.ts';
import { type Action, type Actions, confirming, opening } from '../ui/actions.tsx';
import { MoveDialog, ResizeDialog } from './move-dialogs.tsx';

function takes(server: Server, request: ServerRequest): boolean {
  if (isBareMetal(server.flavor) && !ON_NODES.has(request)) return false;
  return (
    suitsState(request, server['OS-EXT-STS:vm_state']) && suitsTask(request, server['OS-EXT-STS:task_state'])
  );
}

function deletion({ id, name }: Server, afterwards?: () => void): Action {
  return confirming('Delete', {
    title: `Delete ${name}?`,
    consequence: 'Its disks are deleted with it. This cannot be undone.',
    async run() {
      await call('DELETE', serverPath(id));
      afterwards?.();
    },
  });
}

/** Those that the server takes in its present state, by the rules that the API itself goes by. */
export function serverActions(server: Server, session: Session, afterDeleting?: () => void): Actions {
  const offer = (
    request: ServerRequest,
    label: string,
    body: object,
    consequence?: string,
  ): Action | false => {
    if (!takes(server, request)) return false;
    const run = (): Promise<unknown> => act(server, body);
    return consequence
      ? confirming(label, { title: `${label} ${server.name}?`, consequence, run })
      : { label, run };
  };
  const canMove = isOperator(session) && (takes(server, 'liveMigrate') || takes(server, 'migrate'));
  return [
    offer('start', 'Start', { 'os-start': null }),
    offer('unpause', 'Unpause', { unpause: null }),
    offer('resume', 'Resume', { resume: null }),
    offer('unrescue', 'Leave rescue', { unrescue: null }),
    offer('unshelve', 'Unshelve', { unshelve: null }),
    takes(server, 'resize') && opening('Resize', <ResizeDialog server={server} />),
    canMove && opening('Move', <MoveDialog server={server} />),
    offer(
      'confirmResize',
      'Confirm the move',
      { confirmResize: null },
      'Its old disks are deleted, so there is then no way back.',
    ),
    offer(
      'revertResize',
      'Revert the move',
      { revertResize: null },
      'What it has written since the move is lost.',
    ),
    offer(
      'stop',
      'Stop',
      { 'os-stop': null },
      'It is asked to shut down, and then its power is cut. Its disks stay.',
    ),
    offer('softReboot', 'Reboot', { reboot: { type: 'SOFT' } }, 'It is shut down and started again.'),
    offer(
      'hardReboot',
      'Hard reboot',
      { reboot: { type: 'HARD' } },
      'Its power is cut at once. What it has not saved is lost.',
    ),
    deletion(server, afterDeleting),
  ];
}
