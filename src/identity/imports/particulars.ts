import { attributesOf, storedAttributes } from '../attributes.ts';
import { nameKey } from '../entity-table.ts';
import type { User } from '../schema.ts';
import type { WantedUser } from './wire.ts';

/** What tells one person from another of the same login. Each is without its letter case. */
export interface Particulars {
  readonly email: string | undefined;
  readonly studentId: string | undefined;
  readonly fullName: string | undefined;
}

function folded(value: unknown): string | undefined {
  return typeof value === 'string' && value.trim() !== '' ? nameKey(value) : undefined;
}

export function particularsOf({ email, student_id, full_name }: WantedUser): Particulars {
  return { email: folded(email), studentId: folded(student_id), fullName: folded(full_name) };
}

export function storedParticulars(user: User): Particulars {
  const { email, student_id, description } = attributesOf(user);
  return { email: folded(email), studentId: folded(student_id), fullName: folded(description) };
}

/** Keystone has no field for a person's name, and its clients show the description beside the login. */
export function attributesFor({ email, student_id, full_name }: WantedUser): string {
  return storedAttributes({ email, student_id, description: full_name });
}

/**
 * For two that have one login. Equal names prove nothing, as two classes may each have a Li Wei. Nor does an equal id
 * beside another address or name, as two lists may count alike.
 */
export function likeness(one: Particulars, other: Particulars): 'same' | 'different' | 'unknown' {
  const agrees = (key: keyof Particulars): boolean => one[key] !== undefined && one[key] === other[key];
  const differs = (key: keyof Particulars): boolean => Boolean(one[key] && other[key]) && !agrees(key);
  // Brothers and sisters may share an address.
  if (differs('email') || (differs('studentId') && differs('fullName'))) return 'different';
  if (agrees('email')) return 'same';
  if (agrees('studentId')) return differs('fullName') ? 'different' : 'same';
  return differs('studentId') ? 'different' : 'unknown';
}

/** What gives away one person under two logins. An id alone does not, as two schools may count alike. */
export function marksOf({ email, studentId, fullName }: Particulars): string[] {
  return [
    ...(email ? [`e-mail address ${email}`] : []),
    ...(studentId && fullName ? [`student id ${studentId} and the name ${fullName}`] : []),
  ];
}
