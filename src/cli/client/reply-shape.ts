import type { Static, TSchema } from 'typebox/type';
import { messageOf, StartupError, UNVERSIONED, validate } from '../../platform/index.ts';

/** Returns the body if it fits the schema. `asked` names the request in the error. */
export function expectShape<Schema extends TSchema>(
  schema: Schema,
  body: unknown,
  asked: string,
): Static<Schema> {
  try {
    validate(schema, UNVERSIONED, body, 'answer');
    return body as Static<Schema>;
  } catch (error) {
    throw new StartupError(`Cannot use the answer to ${asked}. ${messageOf(error)}`);
  }
}
