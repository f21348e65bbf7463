import { nullable, optional, strict, Type } from '../../platform/index.ts';
import { lifetimeField, PASSWORD_LINK } from '../password-links/wire.ts';

export const USER_IMPORTS_PATH = '/berth/v1/user-imports';

const text = Type.String({ pattern: '\\S', description: 'filled in' });

const MEMBERSHIP = strict({
  project: text,
  role: text,
  /** The project is the one that is meant, whoever is in it. */
  may_exist: optional(Type.Boolean()),
});

const PERSON = strict({
  /** Where the file has it, for messages. */
  line: Type.Integer(),
  name: text,
  full_name: optional(text),
  email: optional(text),
  student_id: optional(text),
  /** A user of this name is this person, whatever its address and id. */
  may_exist: optional(Type.Boolean()),
  /** The first is a new user's default project. */
  memberships: Type.Array(MEMBERSHIP, { maxItems: 100 }),
});

export const USER_IMPORT_REQUEST = strict({
  dry_run: optional(Type.Boolean()),
  /** A name or an id. */
  domain: optional(text),
  /** Also gives links to the users that exist, and have no password yet. */
  renew_links: optional(Type.Boolean()),
  expires_in: lifetimeField,
  users: Type.Array(PERSON),
});

const OUTCOME = Type.Object({
  name: Type.String(),
  /** Null for a new user in a dry run. */
  id: nullable(Type.String()),
  is_new: Type.Boolean(),
  /** The roles that the user did not have before. */
  granted: Type.Array(Type.Object({ project: Type.String(), role: Type.String() })),
  gets_link: Type.Boolean(),
  password_link: nullable(PASSWORD_LINK),
  enabled: Type.Boolean(),
  has_password: Type.Boolean(),
});

const PROBLEM = Type.Object({
  line: Type.Integer(),
  message: Type.String(),
  /** For those that `may_exist` settles. */
  code: optional(Type.Enum(['user_exists', 'project_exists'])),
});

/** The users are in the request's order. */
export const USER_IMPORT_REPLY = Type.Object({
  domain_name: Type.String(),
  new_projects: Type.Array(Type.String()),
  users: Type.Array(OUTCOME),
});
/** The body of a 422. */
export const USER_IMPORT_REFUSAL = Type.Object({ problems: Type.Array(PROBLEM) });

export type WantedMembership = Type.Static<typeof MEMBERSHIP>;
export type WantedUser = Type.Static<typeof PERSON>;
export type UserImportRequest = Type.Static<typeof USER_IMPORT_REQUEST>;
export type UserImportReply = Type.Static<typeof USER_IMPORT_REPLY>;
export type UserOutcome = Type.Static<typeof OUTCOME>;
export type UserImportProblem = Type.Static<typeof PROBLEM>;
