import { badRequest, optional, strict, Type, validate } from '../../platform/index.ts';
import type { Request, Resource } from './resource.ts';
import { refuseAhead } from './versions.ts';

/** Patches add up, so the limit on one request's body would not bound a field. */
const LARGEST_FIELD_BYTES = 1024 * 1024;

const operation = strict({
  op: Type.Enum(['add', 'replace', 'remove']),
  path: Type.String({ pattern: '^(/[^/]+){1,16}$', description: 'a JSON pointer, such as /extra/rack' }),
  value: optional(Type.Unknown()),
});

export type Operation = Type.Static<typeof operation>;

/** Spread into a PATCH route. */
export const PATCH = {
  method: 'PATCH',
  body: Type.Array(operation),
  bodyTypes: ['application/json', 'application/json-patch+json'],
} as const;

function keysOf(path: string): string[] {
  const keys = path.split('/').slice(1);
  return keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** The top-level fields that a patch touches. */
export function fieldsTouched(operations: readonly Operation[]): string[] {
  return [...new Set(operations.map(({ path }) => keysOf(path)[0] ?? ''))];
}

/** It never quotes the value, which may be a password. */
function refusal({ op, path }: Operation, reason: string): Error {
  return badRequest(`Cannot ${op} ${path}: ${reason}`);
}

function appliedToList(list: readonly unknown[], [key = '', ...rest]: string[], step: Operation): unknown[] {
  const inserts = step.op === 'add' && rest.length === 0;
  const index = key === '-' ? list.length : Number(key);
  if (!/^(-|\d+)$/.test(key) || index > (inserts ? list.length : list.length - 1)) {
    throw refusal(step, `the list has no place ${key}.`);
  }
  if (rest.length > 0) return list.with(index, applied(list[index], rest, step));
  return step.op === 'remove' ? list.toSpliced(index, 1) : list.toSpliced(index, inserts ? 0 : 1, step.value);
}

/** A copy of `target` with the operation carried out at the end of the keys. */
function applied(target: unknown, keys: string[], step: Operation): unknown {
  if (Array.isArray(target)) return appliedToList(target, keys, step);
  const [key = '', ...rest] = keys;
  if (typeof target !== 'object' || target === null) throw refusal(step, `no object holds '${key}'.`);
  if (key === '__proto__') throw refusal(step, 'the key __proto__ is not allowed.');
  const members = new Map(Object.entries(target));
  const creates = step.op === 'add' && rest.length === 0;
  if (!creates && !members.has(key)) throw refusal(step, `there is no '${key}'.`);

  if (rest.length > 0) members.set(key, applied(members.get(key), rest, step));
  else if (step.op === 'remove') members.delete(key);
  else members.set(key, step.value);
  return Object.fromEntries(members);
}

/**
 * Carries out a JSON Patch on the item's wire form, and returns the fields that it touched. The schema says which
 * can be, and what they may become. A field that is removed becomes null.
 */
export function patched<Item, Schema extends Type.TObject>(
  resource: Resource<Item>,
  schema: Schema,
  request: Request & { readonly body: readonly Operation[] },
  item: Item,
): Type.Static<Schema> {
  const touched = fieldsTouched(request.body);
  const writable = Object.keys(schema.properties);
  const fixed = touched.find((field) => !writable.includes(field));
  if (fixed !== undefined) {
    throw badRequest(`Cannot patch /${fixed}. Only these can be updated: ${writable.join(', ')}.`);
  }
  refuseAhead(request.version, resource.since, touched);

  let document: unknown = Object.fromEntries(
    touched.map((field) => [field, resource.fields[field]?.(item, request)]),
  );
  for (const step of request.body) {
    if (step.op !== 'remove' && step.value === undefined) throw refusal(step, 'the operation has no value.');
    const keys = keysOf(step.path);
    const clears = step.op === 'remove' && keys.length === 1;
    document = applied(document, keys, clears ? { ...step, op: 'replace', value: null } : step);
  }
  if (JSON.stringify(document).length > LARGEST_FIELD_BYTES) {
    throw badRequest(`The patch would make the fields larger than ${LARGEST_FIELD_BYTES} bytes.`);
  }
  validate(schema, request.version, document, 'patch');
  return document as Type.Static<Schema>;
}
