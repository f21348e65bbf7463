import type { Size } from '../api/compute.ts';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

export const MIB = 1024 ** 2;
export const GIB = 1024 ** 3;

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function formatNumber(value: number): string {
  return NUMBER.format(value);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${formatNumber(bytes / 1024 ** power)} ${UNITS[power]}`;
}

export function formatSize({ vcpus, ram, disk }: Size): string {
  return `${vcpus} vCPU, ${formatBytes(ram * MIB)} memory, ${formatBytes(disk * GIB)} disk`;
}
