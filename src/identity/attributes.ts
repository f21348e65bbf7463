import { badRequest, invalidField } from '../platform/index.ts';
import type { Entity } from './schema.ts';

const MAX_ATTRIBUTE_BYTES = 65_535;

/** Keystone keeps the fields that it does not know, such as `email`, and hands them back. */
export type Attributes = Readonly<Record<string, unknown>>;

export function attributesOf(entity: Entity): Attributes {
  return JSON.parse(entity.attributes);
}

/** The attributes to store: those of an existing entity, if there is one, overlaid with the given ones. */
export function storedAttributes(given: Attributes, existing?: Entity): string {
  // Some clients send back the whole object that they read.
  const { id, links: _links, ...changes } = given;
  if (id !== undefined && id !== existing?.id) throw invalidField('id', 'It cannot be set.');
  const text = JSON.stringify({ ...(existing && attributesOf(existing)), ...changes });
  if (Buffer.byteLength(text) > MAX_ATTRIBUTE_BYTES) {
    throw badRequest(`The description and extra fields come to more than ${MAX_ATTRIBUTE_BYTES} bytes.`);
  }
  return text;
}
