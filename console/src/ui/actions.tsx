import { type KeyboardEvent, type ReactNode, type ToggleEvent, useId, useRef, useState } from 'react';
import { call, messageOf } from '../api/http.ts';
import { refreshAll } from '../api/queries.ts';
import { mayWrite, useSession } from '../api/session.ts';
import { confirmFirst, openDialog } from './dialog.tsx';
import { complain } from './toasts.tsx';

export interface Action {
  readonly label: string;
  readonly isDestructive?: boolean;
  readonly isPrimary?: boolean;
  /** A reader may do it too. */
  readonly isForAll?: boolean;
  run(): unknown;
}

/** One that does not apply now is left out with `condition && action`. */
export type Actions = readonly (Action | false | undefined)[];

export function opening(label: string, dialog: ReactNode, isPrimary = false): Action {
  return { label, isPrimary, run: () => openDialog(dialog) };
}

export function confirming(
  label: string,
  question: Omit<Parameters<typeof confirmFirst>[0], 'verb'>,
): Action {
  return { label, isDestructive: true, run: () => confirmFirst({ ...question, verb: label }) };
}

export function deleting(what: string, consequence: string, url: string, label = 'Delete'): Action {
  return confirming(label, { title: `${label} ${what}?`, consequence, run: () => call('DELETE', url) });
}

export function forAll(action: Action): Action {
  return { ...action, isForAll: true };
}

export async function perform(action: Pick<Action, 'run'>): Promise<void> {
  try {
    const work = action.run();
    if (!(work instanceof Promise)) return;
    await work.finally(refreshAll);
  } catch (error) {
    complain(messageOf(error));
  }
}

function useOffered(actions: Actions): Action[] {
  const canWrite = mayWrite(useSession());
  return actions.flatMap((action) => (action && (canWrite || action.isForAll) ? [action] : []));
}

function classOf({ isPrimary, isDestructive }: Action): string | undefined {
  if (isPrimary) return 'primary';
  return isDestructive ? 'destructive' : undefined;
}

export function Buttons({ actions }: { readonly actions: Actions }): ReactNode {
  return useOffered(actions).map((action) => (
    <button key={action.label} type="button" className={classOf(action)} onClick={() => perform(action)}>
      {action.label}
    </button>
  ));
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll('button')];
  const at = items.indexOf(document.activeElement as HTMLButtonElement);
  items.at((at + step) % items.length)?.focus();
}

/** Below its button, or above it where the window ends. */
function placeBeside(button: HTMLElement, menu: HTMLElement): void {
  const { top, bottom, right } = button.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight < innerHeight;
  menu.style.top = `${fitsBelow ? bottom : Math.max(0, top - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(0, right - menu.offsetWidth)}px`;
}

export function Menu({
  subject,
  actions,
}: {
  readonly subject: string;
  readonly actions: Actions;
}): ReactNode {
  const offered = useOffered(actions);
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const [isOpen, setOpen] = useState(false);
  if (offered.length === 0) return null;

  const onToggle = ({ currentTarget: menu, newState }: ToggleEvent<HTMLElement>): void => {
    setOpen(newState === 'open');
    if (newState !== 'open' || !button.current) return;
    placeBeside(button.current, menu);
    requestAnimationFrame(() => menu.querySelector('button')?.focus());
  };
  const choose = (action: Action): void => {
    document.getElementById(id)?.hidePopover();
    button.current?.focus();
    void perform(action);
  };
  return (
    <>
      <button
        ref={button}
        type="button"
        className="quiet"
        popoverTarget={id}
        aria-haspopup="menu"
        aria-label={`Actions for ${subject}`}
      >
        ⋯
      </button>
      <div
        id={id}
        popover="auto"
        role="menu"
        className={isOpen ? 'menu' : 'menu unplaced'}
        onToggle={onToggle}
        onKeyDown={moveFocus}
      >
        {offered.map((action) => (
          <button
            key={action.label}
            type="button"
            role="menuitem"
            className={action.isDestructive ? 'destructive' : undefined}
            onClick={() => choose(action)}
          >
            {action.label}
          </button>
        ))}
      </div>
    </>
  );
}
