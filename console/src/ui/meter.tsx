import type { ReactNode } from 'react';
import type { Use } from '../api/operator.ts';
import { formatBytes, formatNumber, GIB, MIB } from './format.ts';

const NEARLY_FULL = 0.9;

const KNOWN_CLASSES: Readonly<Record<string, { label: string; bytes?: number }>> = {
  VCPU: { label: 'vCPUs' },
  MEMORY_MB: { label: 'Memory', bytes: MIB },
  DISK_GB: { label: 'Disk', bytes: GIB },
};

export function labelOfClass(resourceClass: string): string {
  const name = resourceClass.replace(/^CUSTOM_/, '').toLowerCase();
  return KNOWN_CLASSES[resourceClass]?.label ?? name.replace(/^pci_(\w{4})_(\w{4})$/, 'PCI $1:$2');
}

/** The usual three first. */
export function inUsualOrder(uses: Readonly<Record<string, Use>>): [string, Use][] {
  const names = new Set([...Object.keys(KNOWN_CLASSES), ...Object.keys(uses).sort()]);
  return [...names].flatMap((name) => (uses[name] ? [[name, uses[name]] as [string, Use]] : []));
}

function toneOf({ used, capacity }: Use): string {
  if (used > capacity) return 'bad';
  return capacity > 1 && used >= capacity * NEARLY_FULL ? 'warn' : '';
}

export function Meter({ of: resourceClass, ...use }: Use & { readonly of: string }): ReactNode {
  const bytes = KNOWN_CLASSES[resourceClass]?.bytes;
  const format = (amount: number): string =>
    bytes && amount > 0 ? formatBytes(amount * bytes) : formatNumber(amount);
  const share = use.used === 0 ? 0 : Math.min(use.used / use.capacity, 1);
  return (
    <div className={`meter ${toneOf(use)}`}>
      <span>
        <b>{format(use.used)}</b> of {format(use.capacity)}
      </span>
      <div className="bar">
        <div style={{ width: `${share * 100}%` }} />
      </div>
    </div>
  );
}
