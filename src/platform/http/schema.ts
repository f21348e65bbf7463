import * as Type from 'typebox/type';
import type { Microversion, Span } from './microversion.ts';

export { Type };

/** An object that refuses unknown fields. */
export function strict<Fields extends Type.TProperties>(
  fields: Fields,
  options?: Type.TObjectOptions,
): Type.TObject<Fields> {
  return Type.Object(fields, { ...options, additionalProperties: false });
}

/** Marks a field, or a branch of a union, with the microversions in which it exists. */
export function versioned<Schema extends Type.TSchema>(schema: Schema, span: Span): Schema {
  // A spread would drop TypeBox's hidden marks, such as the one that makes a field optional.
  return Object.defineProperties({ ...span }, Object.getOwnPropertyDescriptors(schema)) as Schema;
}

export function optional<Schema extends Type.TSchema>(
  schema: Schema,
  span: Span = {},
): ReturnType<typeof Type.Optional<Schema>> {
  return Type.Optional(versioned(schema, span));
}

export function nullable<Schema extends Type.TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> {
  return Type.Union([schema, Type.Null()]);
}

/** An object whose keys the caller chooses. */
export function dictionary<Value extends Type.TSchema>(
  value: Value,
  options: { propertyNames?: Type.TSchema; minProperties?: number; maxProperties?: number } = {},
): Type.TUnsafe<Record<string, Type.Static<Value>>> {
  return Type.Unsafe({ type: 'object', additionalProperties: value, ...options });
}

/** A dictionary that reports a bad key as one that matches no pattern, as upstream's schemas do. */
export function patterned<Value extends Type.TSchema>(
  keyPattern: string,
  value: Value,
  options: { minProperties?: number } = {},
): Type.TUnsafe<Record<string, Type.Static<Value>>> {
  const patternProperties = { [keyPattern]: value };
  return Type.Unsafe({ type: 'object', patternProperties, additionalProperties: false, ...options });
}

/** A field that upstream has and Berth leaves out. Only the listed values, which ask for nothing, pass. */
export function unsupportedField(
  feature: string,
  harmless: unknown[] = [],
  span: Span = {},
): Type.TOptional<Type.TUnsafe<unknown>> {
  const allowed = harmless.length > 0 ? { enum: harmless } : { not: {} };
  return optional(Type.Unsafe<unknown>({ ...allowed, feature }), span);
}

type Node = Record<string, unknown>;

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The plain JSON Schema that a declaration amounts to in one microversion. */
export function schemaAt(schema: object, version: Microversion): Node {
  const exists = (child: Node): boolean => version.within(child as Span);
  const { since: _since, until: _until, ...node } = schema as Node;

  for (const keyword of ['properties', 'patternProperties']) {
    const declared = node[keyword];
    if (!isNode(declared)) continue;
    const fields = Object.entries(declared as Record<string, Node>).filter(([, field]) => exists(field));
    node[keyword] = Object.fromEntries(fields.map(([name, field]) => [name, schemaAt(field, version)]));
  }
  const { properties, required } = node;
  if (isNode(properties) && Array.isArray(required)) {
    node.required = required.filter((name) => name in properties);
  }
  if (Array.isArray(node.anyOf)) {
    const branches = node.anyOf.filter(exists).map((branch) => schemaAt(branch, version));
    const { anyOf: _anyOf, ...shared } = node;
    if (branches.length === 1) return { ...shared, ...branches[0] };
    node.anyOf = branches;
  }
  for (const keyword of ['items', 'additionalProperties', 'propertyNames']) {
    const child = node[keyword];
    if (isNode(child)) node[keyword] = schemaAt(child, version);
  }
  return node;
}
