import type { ReactNode } from 'react';
import { useItem } from '../api/queries.ts';
import logo from './logo.svg';

export function Brand(): ReactNode {
  const { data: site } = useItem<{ simulated: boolean }>('/berth/v1/site', 'site', {
    refetchInterval: false,
  });
  return (
    <div className="brand">
      <img src={logo} alt="" width={26} height={26} />
      <strong>Berth</strong>
      {site?.simulated && (
        <span className="status warn" title="This cloud has simulated machines, whose servers run nothing.">
          Simulated
        </span>
      )}
    </div>
  );
}

/** The card of a page that comes before a login. */
export function Porch({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="porch">
      <title>{`${title} · Berth`}</title>
      <div className="card stack">
        <Brand />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
