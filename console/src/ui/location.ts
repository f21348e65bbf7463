import { useEffect, useState } from 'react';
import { Store, useStore } from './store.ts';

const currentHash = new Store(location.hash);
addEventListener('hashchange', () => currentHash.set(location.hash));

export interface Place {
  readonly parts: readonly string[];
  readonly query: URLSearchParams;
}

/** Pages live after the `#`, so that no path of theirs can ever clash with an API's. */
function placeIn(hash: string): Place {
  const [, path = '', query] = /^#?([^?]*)(.*)$/s.exec(hash) ?? [];
  return { parts: path.split('/').filter(Boolean), query: new URLSearchParams(query) };
}

export function usePlace(): Place {
  return placeIn(useStore(currentHash));
}

export function goTo(path: string): void {
  location.hash = path;
}

/** A choice that is kept in the address, so that a reload or a link shows the same. */
export function useParameter(name: string, usual = ''): [string, (value: string) => void] {
  const set = (value: string): void => {
    const { parts, query } = placeIn(location.hash);
    if (value === usual) query.delete(name);
    else query.set(name, value);
    history.replaceState(null, '', `#/${parts.join('/')}${query.size > 0 ? `?${query}` : ''}`);
    currentHash.set(location.hash);
  };
  return [usePlace().query.get(name) ?? usual, set];
}

export function useSwitch(name: string): [boolean, (isOn: boolean) => void] {
  const [value, set] = useParameter(name);
  return [value === 'yes', (isOn) => set(isOn ? 'yes' : '')];
}

/** The text once the typing has paused. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), 200);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
