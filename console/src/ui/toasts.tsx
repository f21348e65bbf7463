import type { ReactNode } from 'react';
import { Store, useStore } from './store.ts';

const SHOWN_MS = 6000;

interface Toast {
  readonly text: string;
  readonly isError: boolean;
}

const current = new Store<Toast | undefined>(undefined);

export function announce(text: string): void {
  const toast = { text, isError: false };
  current.set(toast);
  setTimeout(() => current.get() === toast && dismiss(), SHOWN_MS);
}

/** It stays until it is dismissed. */
export function complain(text: string): void {
  current.set({ text, isError: true });
}

export function dismiss(): void {
  current.set(undefined);
}

export function Toasts(): ReactNode {
  const toast = useStore(current);
  return (
    <div className="toasts" role="status">
      {toast && (
        <div className={`toast ${toast.isError ? 'bad' : ''}`}>
          <span>{toast.text}</span>
          <button type="button" className="quiet" aria-label="Dismiss" onClick={dismiss}>
            ×
          </button>
        </div>
      )}
    </div>
  );
}
