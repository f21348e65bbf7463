import { messageOf } from './errors.ts';
import { nullable, Type } from './http/schema.ts';

/** One line of `berth doctor`. A `warning` is of something that works badly, or may not work. */
export const CHECK = Type.Object({
  name: Type.String(),
  status: Type.Enum(['ok', 'warning', 'failed', 'skipped']),
  detail: Type.String(),
  remedy: nullable(Type.String()),
});

export type Check = Type.Static<typeof CHECK>;

/** What was found. Plain text means that all is well. */
export type Finding =
  string | { readonly status: 'warning' | 'failed'; readonly detail: string; readonly remedy: string };

export function warning(detail: string, remedy: string): Finding {
  return { status: 'warning', detail, remedy };
}

export function failure(detail: string, remedy: string): Finding {
  return { status: 'failed', detail, remedy };
}

export function skippedCheck(name: string, reason: string): Check {
  return { name, status: 'skipped', detail: reason, remedy: null };
}

export function hasFailed(...checks: readonly Check[]): boolean {
  return checks.some((check) => check.status === 'failed');
}

/** `look` may be the product's own guard: what it throws is a failure, for which `remedy` says what to do. */
export async function runCheck(
  name: string,
  remedy: string,
  look: () => Finding | Promise<Finding>,
): Promise<Check> {
  try {
    const finding = await look();
    if (typeof finding === 'string') return { name, status: 'ok', detail: finding, remedy: null };
    return { name, ...finding };
  } catch (error) {
    return { name, status: 'failed', detail: messageOf(error), remedy };
  }
}
