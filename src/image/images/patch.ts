import { badRequest, conflict, invalidField, optional, Type } from '../../platform/index.ts';
import type { Change } from './changes.ts';
import { assignment, removal, WRITABLE_FIELDS } from './fields.ts';

/** An early draft of JSON Patch, which writes `{"replace": "/name", "value": "x"}`. */
const DRAFT_TYPE = 'application/openstack-images-v2.0-json-patch';
export const PATCH_TYPES = ['application/openstack-images-v2.1-json-patch', DRAFT_TYPE];

const OPERATIONS = ['add', 'remove', 'replace'] as const;

const operationFields = Type.Object({
  op: optional(Type.Enum(OPERATIONS)),
  path: optional(Type.String()),
  add: optional(Type.String()),
  remove: optional(Type.String()),
  replace: optional(Type.String()),
  value: optional(Type.Unknown()),
});

export const patchBody = Type.Array(operationFields);

type OperationFields = Type.Static<typeof operationFields>;

interface Operation {
  readonly op: (typeof OPERATIONS)[number];
  readonly path: string;
  readonly value: unknown;
}

function standardOperation({ op, path, value }: OperationFields): Operation {
  if (op === undefined || path === undefined) throw badRequest('Each operation needs an op and a path.');
  return { op, path, value };
}

function draftOperation(fields: OperationFields): Operation {
  const [op, ...others] = OPERATIONS.filter((name) => fields[name] !== undefined);
  if (op === undefined || others.length > 0) {
    throw badRequest('Each operation needs exactly one of add, remove and replace.');
  }
  return { op, path: fields[op] ?? '', value: fields.value };
}

/** Only pointers one level deep are allowed, so tags are replaced as a whole. */
function nameIn(pointer: string): string {
  if (pointer.startsWith('/locations/')) return 'locations';
  if (!/^\/[^/]+$/.test(pointer) || /~(?![01])/.test(pointer)) {
    throw invalidField('path', 'It must be a JSON pointer to one attribute, such as /name.');
  }
  return pointer.slice(1).replaceAll('~1', '/').replaceAll('~0', '~');
}

function changeOf({ op, path, value }: Operation, isDraft: boolean): Change {
  const name = nameIn(path);
  if (op === 'remove') return removal(name);
  if (value === undefined) throw invalidField('value', `The operation ${op} needs one.`);
  if (op === 'replace') return assignment(name, value, 'replace');
  if (!isDraft) return assignment(name, value, 'set');
  // In the draft, `add` never overwrites.
  if (WRITABLE_FIELDS.has(name)) throw conflict(`Property ${name} already present.`);
  return assignment(name, value, 'create');
}

export function changesOf(body: readonly OperationFields[], contentType: string): Change[] {
  const isDraft = contentType.toLowerCase().startsWith(DRAFT_TYPE);
  const operations = body.map(isDraft ? draftOperation : standardOperation);
  return operations.map((operation) => changeOf(operation, isDraft));
}
