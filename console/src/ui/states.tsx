import { type ReactNode, useState } from 'react';
import { messageOf, Refusal } from '../api/http.ts';
import type { Live } from '../api/queries.ts';
import { withLocalTimes } from './time.ts';

interface NoteProps {
  readonly tone?: 'good' | 'warn' | 'bad';
  readonly children: ReactNode;
}

export function Note({ tone, children }: NoteProps): ReactNode {
  return (
    <div className={`note ${tone ?? ''}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function ErrorNote({ error, children }: { error: unknown; children?: ReactNode }): ReactNode {
  if (!error) return null;
  return (
    <Note tone="bad">
      <span>{withLocalTimes(messageOf(error))}</span>
      {children}
    </Note>
  );
}

export interface EmptyProps {
  readonly title: string;
  readonly hint: string;
  readonly children?: ReactNode;
}

export function Empty({ title, hint, children }: EmptyProps): ReactNode {
  return (
    <div className="blank">
      <strong>{title}</strong>
      <p>{hint}</p>
      {children}
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry(): unknown }): ReactNode {
  return (
    <div className="blank failed" role="alert">
      <strong>This cannot be shown</strong>
      <p>{messageOf(error)}</p>
      <button type="button" onClick={() => retry()}>
        Try again
      </button>
    </div>
  );
}

interface LoadedProps<Data> {
  readonly query: Live<Data>;
  children(data: Data): ReactNode;
}

/** What was read last stays through an outage, but not once the thing is gone. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  // Without data, the query forgets its error each time that it is asked again.
  const error = useLastError(query);
  const isGone = error instanceof Refusal && error.status < 500;
  if (error && (query.data === undefined || isGone)) return <Failure error={error} retry={query.refetch} />;
  if (query.data === undefined) {
    return (
      <div className="blank loading" role="status">
        Loading…
      </div>
    );
  }
  return (
    <>
      {error && <Note tone="warn">This may be out of date. {messageOf(error)}</Note>}
      {children(query.data)}
    </>
  );
}

function useLastError({ error, errorUpdatedAt, dataUpdatedAt }: Live<unknown>): Error | null {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (errorUpdatedAt > dataUpdatedAt ? last : null);
}
