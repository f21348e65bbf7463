import { BadValue } from '../tables/problems.ts';

const UNITS = ['m', 'mb', 'mib', 'g', 'gb', 'gib', 't', 'tb', 'tib'] as const;
const LARGEST = 2 ** 31 - 1;
const THOUSANDS = /^[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*$/;
/** Such as 1,024.00, where the second mark tells what the first one is. */
const THOUSANDS_AND_FRACTION = /^([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)$/;

export type Unit = (typeof UNITS)[number];

export function isUnit(text: string): text is Unit {
  return UNITS.some((unit) => unit === text);
}

/** With a decimal point or comma. Where only whole numbers make sense, `1,024` is one. */
function numberIn(typed: string, isWhole: boolean): number {
  const text = typed.replace(/(?<=\d)[\s'’_](?=\d{3}(\D|$))/g, '');
  const [, grouped, , fraction] = THOUSANDS_AND_FRACTION.exec(text) ?? [];
  if (grouped) return Number(`${grouped.replace(/\D/g, '')}.${fraction}`);
  if (THOUSANDS.test(text)) {
    if (isWhole || text.length > '999,999'.length) return Number(text.replace(/\D/g, ''));
    throw new BadValue('has a mark that may be for thousands or for decimals. Write it as 1920 or as 1.92');
  }
  return /^\+?\d+([.,]\d+)?(e\+?\d+)?$/i.test(text) ? Number(text.replace(',', '.')) : Number.NaN;
}

export function wholeNumber(text: string, least: number, most = LARGEST): number {
  const number = numberIn(text, true);
  if (Number.isInteger(number) && number >= least && number <= most) return number;
  throw new BadValue(`is not a whole number from ${least} ${most === LARGEST ? 'up' : `to ${most}`}`);
}

function sizeIn(text: string, usualUnit: Unit | undefined): { amount: number; unit: Unit } {
  const [, digits = '', typedUnit = ''] = /^(.*?)\s*([a-z]*)$/s.exec(text.toLowerCase()) ?? [];
  const unit = typedUnit || usualUnit;
  const amount = numberIn(digits, unit?.startsWith('m') ?? true);
  if (Number.isNaN(amount) || (unit !== undefined && !isUnit(unit))) {
    throw new BadValue('is not a size such as 256 GB');
  }
  if (unit) return { amount, unit };
  throw new BadValue('has no unit. Write MB or GB after the number, or in the heading');
}

function inRange(size: number, unit: string): number {
  if (size >= 1 && size <= LARGEST) return size;
  throw new BadValue(`is not between 1 and ${LARGEST} ${unit}`);
}

/** Memory comes in powers of two, whatever its unit is called. */
export function memoryMb(text: string, usualUnit: Unit | undefined): number {
  const { amount, unit } = sizeIn(text, usualUnit);
  return inRange(Math.round(amount * 1024 ** 'mgt'.indexOf(unit.charAt(0))), 'MB');
}

export function diskGb(text: string, usualUnit: Unit = 'gb'): number {
  const { amount, unit } = sizeIn(text, usualUnit);
  const step = unit.includes('i') ? 1024 : 1000;
  return inRange(Math.round(amount * step ** ('mgt'.indexOf(unit.charAt(0)) - 1)), 'GB');
}
