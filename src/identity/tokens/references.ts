import { invalidField, type Reader } from '../../platform/index.ts';
import { credentials } from '../credentials/store.ts';
import { findOfKind, projects } from '../projects/store.ts';
import type { Credential, Project, User } from '../schema.ts';
import { users } from '../users/store.ts';

/** How a login names something: by its id, or by its name and what that name is unique within. */
export interface Reference {
  readonly id?: string;
  readonly name?: string;
  readonly domain?: Reference;
  readonly user?: Reference;
}

function nameIn(reference: Reference, field: string): string {
  if (reference.name === undefined) throw invalidField(field, 'It needs an id or a name.');
  return reference.name;
}

function ownerIn(reference: Reference, owner: 'domain' | 'user', field: string): Reference {
  const found = reference[owner];
  if (!found) throw invalidField(field, `It needs an id, or a name and a ${owner}.`);
  return found;
}

export function findDomain(reader: Reader, reference: Reference): Promise<Project | undefined> {
  if (reference.id !== undefined) return findOfKind(reader, 'domain', reference.id);
  return projects.findByName(reader, nameIn(reference, 'domain'), null);
}

export async function findProject(reader: Reader, reference: Reference): Promise<Project | undefined> {
  if (reference.id !== undefined) return findOfKind(reader, 'project', reference.id);
  const name = nameIn(reference, 'project');
  const domain = await findDomain(reader, ownerIn(reference, 'domain', 'project'));
  return domain && projects.findByName(reader, name, domain.id);
}

export async function findUser(reader: Reader, reference: Reference): Promise<User | undefined> {
  if (reference.id !== undefined) return users.find(reader, reference.id);
  const name = nameIn(reference, 'user');
  const domain = await findDomain(reader, ownerIn(reference, 'domain', 'user'));
  return domain && users.findByName(reader, name, domain.id);
}

export async function findCredential(reader: Reader, reference: Reference): Promise<Credential | undefined> {
  if (reference.id !== undefined) return credentials.find(reader, reference.id);
  const name = nameIn(reference, 'application_credential');
  const user = await findUser(reader, ownerIn(reference, 'user', 'application_credential'));
  if (!user) return undefined;
  const [credential] = await credentials.list(reader, { user_id: user.id, name });
  return credential;
}
