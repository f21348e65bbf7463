import { Component, type ReactNode, useEffect, useRef } from 'react';
import { useSession } from '../api/session.ts';
import { EndingBanner } from '../leases/ending-banner.tsx';
import { closeDialog, DialogHost } from '../ui/dialog.tsx';
import { Page } from '../ui/layout.tsx';
import { usePlace } from '../ui/location.ts';
import { Empty, Failure } from '../ui/states.tsx';
import { dismiss, Toasts } from '../ui/toasts.tsx';
import { keepFocusIn } from './keep-focus.ts';
import { LapseDialog } from './lapse-dialog.tsx';
import { type Entry, groupsFor } from './pages.ts';
import { Sidebar } from './sidebar.tsx';

/** A fault in one page leaves the way to the others. */
class Bulkhead extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Failure error={error} retry={() => location.reload()} /> : this.props.children;
  }
}

function Content({ entry, id }: { entry: Entry | undefined; id: string | undefined }): ReactNode {
  if (entry && id === undefined) return <entry.List />;
  if (entry?.Item && id !== undefined && /^[\w-]+$/.test(id)) return <entry.Item id={id} />;
  return (
    <Page title="No such page">
      <Empty
        title="There is nothing here"
        hint="The address is wrong, or the page is not for your role in this project."
      >
        <a href="#/">Go to the first page</a>
      </Empty>
    </Page>
  );
}

export function Frame(): ReactNode {
  const entries = groupsFor(useSession()).flatMap((group) => group.entries);
  const [name, id] = usePlace().parts;
  const entry = name === undefined ? entries[0] : entries.find(({ path }) => path === name);
  const page = `${entry?.path}/${id}`;
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    main.current?.focus();
    const stopKeeping = main.current && keepFocusIn(main.current);
    return () => {
      stopKeeping?.();
      closeDialog();
    };
  }, [page]);
  useEffect(() => dismiss, []);

  return (
    <div className="frame">
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar current={entry} />
      <main key={page} ref={main} tabIndex={-1}>
        <Bulkhead>
          <EndingBanner />
          <Content entry={entry} id={id} />
          <DialogHost />
        </Bulkhead>
      </main>
      <Toasts />
      <LapseDialog />
    </div>
  );
}
