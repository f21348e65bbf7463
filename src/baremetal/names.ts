import { canonicalUuid, invalidField } from '../platform/index.ts';

const NAME = /^[\w.~-]{1,255}$/;

/** These follow a collection's name in some path, where they would hide an object of that name. */
const RESERVED = ['.', '..', 'detail', 'maintenance', 'management', 'states', 'validate', 'vendor_passthru'];

/** A name takes the place of an id in a path, so it must be safe there and never look like one. */
export function checkName(name: string | null | undefined): void {
  if (name === null || name === undefined) return;
  if (!NAME.test(name)) {
    throw invalidField('name', 'It must be 1 to 255 letters, digits and the marks - . _ ~');
  }
  if (canonicalUuid(name)) throw invalidField('name', `'${name}' could be taken for a UUID.`);
  if (RESERVED.includes(name)) throw invalidField('name', `The word '${name}' is reserved.`);
}
