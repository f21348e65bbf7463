import { Fragment, type ReactNode, useEffect, useId, useRef } from 'react';
import { messageOf } from '../api/http.ts';
import { type Answers, useSubmission } from './form.ts';
import { ErrorNote } from './states.tsx';
import { Store, useStore } from './store.ts';
import { announce, complain } from './toasts.tsx';

interface Opened {
  readonly content: ReactNode;
  readonly number: number;
  /** Where the focus goes back to. */
  readonly opener: Element | null;
}

const opened = new Store<Opened | undefined>(undefined);
let openings = 0;

/** It takes the place of any that is open. */
export function openDialog(content: ReactNode): void {
  opened.set({ content, number: ++openings, opener: opened.get()?.opener ?? document.activeElement });
}

export function closeDialog(): void {
  const opener = opened.get()?.opener;
  opened.set(undefined);
  if (opener instanceof HTMLElement) requestAnimationFrame(() => opener.focus());
}

export function DialogHost(): ReactNode {
  const dialog = useStore(opened);
  return dialog && <Fragment key={dialog.number}>{dialog.content}</Fragment>;
}

interface DialogProps {
  readonly title: string;
  readonly isWide?: boolean;
  /** Escape does not close it. */
  readonly isBusy?: boolean;
  readonly children?: ReactNode;
  onClose?(): void;
}

export function Dialog({ title, isWide, isBusy, children, onClose = closeDialog }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    if (!element.current?.open) element.current?.showModal();
  }, []);
  return (
    <dialog
      ref={element}
      className={isWide ? 'wide' : undefined}
      aria-labelledby={titleId}
      onCancel={(event) => isBusy && event.preventDefault()}
      onClose={onClose}
      closedby={isBusy ? 'none' : 'closerequest'}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

export function InfoDialog({ children, ...props }: Omit<DialogProps, 'isBusy'>): ReactNode {
  return (
    <Dialog {...props}>
      <div className="stack">{children}</div>
      <footer>
        <button type="button" onClick={closeDialog}>
          Close
        </button>
      </footer>
    </Dialog>
  );
}

interface FormDialogProps extends Omit<DialogProps, 'isBusy' | 'onClose'> {
  readonly verb: string;
  readonly isDestructive?: boolean;
  readonly isBlocked?: boolean;
  /** Closing the dialog stops its work, so it may be closed meanwhile. */
  readonly isCancellable?: boolean;
  /** Announced afterwards. */
  readonly done?: string;
  submit(answers: Answers): Promise<unknown>;
  /** A way out of a refusal. */
  remedyFor?(error: unknown): ReactNode;
}

/** It closes when its work is done, and otherwise keeps what was typed and says why. */
export function FormDialog(props: FormDialogProps): ReactNode {
  const { verb, isDestructive, isBlocked, isCancellable, done, children } = props;
  const { isBusy, error, onSubmit } = useSubmission(async (answers) => {
    const own = opened.get();
    await props.submit(answers).catch((refusal) => {
      // The user may have left the page meanwhile.
      if (opened.get() !== own && !isCancellable) complain(messageOf(refusal));
      throw refusal;
    });
    if (done) announce(done);
    if (opened.get() === own) closeDialog();
  });
  const mustStay = isBusy && !isCancellable;
  return (
    <Dialog title={props.title} isWide={props.isWide} isBusy={mustStay}>
      <form onSubmit={onSubmit}>
        <div className="stack">
          {children}
          <ErrorNote error={error}>{props.remedyFor?.(error)}</ErrorNote>
        </div>
        <footer>
          <button type="button" disabled={mustStay} onClick={closeDialog}>
            Cancel
          </button>
          <button
            type="submit"
            className={isDestructive ? 'danger' : 'primary'}
            disabled={isBlocked}
            aria-busy={isBusy}
          >
            {verb}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

interface Question {
  readonly title: string;
  readonly consequence: string;
  readonly verb: string;
  readonly done?: string;
  run(): Promise<unknown>;
}

/** Cancel comes first, so it has the focus, and a stray Enter destroys nothing. */
export function confirmFirst({ consequence, run, ...labels }: Question): void {
  openDialog(
    <FormDialog {...labels} isDestructive submit={run}>
      <p>{consequence}</p>
    </FormDialog>,
  );
}
