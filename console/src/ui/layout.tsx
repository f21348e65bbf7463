import { type ComponentProps, type ReactNode, useEffect } from 'react';
import { type Actions, Buttons } from './actions.tsx';

interface HeadedProps {
  readonly title: string;
  readonly actions?: Actions;
  readonly children: ReactNode;
}

interface PageProps extends HeadedProps {
  readonly summary?: ReactNode;
  /** The list that this page is an item of. */
  readonly parent?: readonly [label: string, path: string];
}

export function Page({ title, summary, parent, actions = [], children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Berth`;
  }, [title]);
  return (
    <>
      <header className="heading">
        <div>
          {parent && <a href={`#${parent[1]}`}>‹ {parent[0]}</a>}
          <h1>{title}</h1>
          {summary && <p>{summary}</p>}
        </div>
        <Buttons actions={actions} />
      </header>
      {children}
    </>
  );
}

export function Section({ title, actions = [], children }: HeadedProps): ReactNode {
  return (
    <div className="stack section">
      <div className="heading">
        <h2>{title}</h2>
        <Buttons actions={actions} />
      </div>
      {children}
    </div>
  );
}

/** What scrolls must take the focus, or a keyboard could not scroll it. */
export function Scroller({
  label,
  className,
  ...props
}: { label: string } & ComponentProps<'section'>): ReactNode {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: see above
  return <section aria-label={label} tabIndex={0} className={`scroller ${className}`} {...props} />;
}

export function Report({ label, lines }: { label: string; lines: readonly string[] }): ReactNode {
  if (lines.length === 0) return null;
  return (
    <Scroller label={label} className="card report">
      <pre>{lines.join('\n')}</pre>
    </Scroller>
  );
}

export type Fact = readonly [term: string, value: ReactNode];

/** Those with no value are left out. */
export function Facts({ facts }: { readonly facts: readonly Fact[] }): ReactNode {
  return (
    <dl className="facts card">
      {facts
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A cell's main content, with a smaller line below it. */
export function Detail({
  children,
  text,
  isBad,
}: {
  children: ReactNode;
  text?: string | null;
  isBad?: boolean;
}): ReactNode {
  return (
    <>
      {children}
      {text && <small className={isBad ? 'bad-text' : undefined}>{text}</small>}
    </>
  );
}
