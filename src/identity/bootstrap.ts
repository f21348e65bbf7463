import type { Transaction } from '../platform/index.ts';
import { insertAssignment } from './assignments/store.ts';
import { type BuiltinService, FIRST_REGION, syncBuiltinServices } from './catalog/builtin.ts';
import { ensureRegion } from './catalog/store.ts';
import type { Directory } from './directory.ts';
import { newId } from './entity-table.ts';
import { DEFAULT_DOMAIN_ID, projects } from './projects/store.ts';
import { insertImplication, roles } from './roles/store.ts';
import type { Role } from './schema.ts';
import { hashPassword } from './secrets.ts';
import { users } from './users/store.ts';

export interface BootstrapOptions {
  /** Called on the first start only, before anything is stored. */
  readonly adminPassword: () => Promise<string>;
  readonly services: readonly BuiltinService[];
}

/** Returns the admin role. Policy knows these roles by name, so they start out immutable. */
async function createRoles(tx: Transaction): Promise<Role> {
  const create = (name: string): Promise<Role> =>
    roles.insert(tx, { id: newId(), name, domain_id: null, immutable: 1, attributes: '{}' });
  const admin = await create('admin');
  const member = await create('member');
  await insertImplication(tx, admin, member);
  await insertImplication(tx, member, await create('reader'));
  await create('service');
  return admin;
}

async function createAdmin(tx: Transaction, passwordHash: string): Promise<void> {
  const plain = { enabled: 1, immutable: 0, tags: '[]', attributes: '{}' } as const;
  const domain = await projects.insert(tx, {
    ...plain,
    id: DEFAULT_DOMAIN_ID,
    name: 'Default',
    domain_id: null,
    parent_id: null,
  });
  const inDomain = { name: 'admin', domain_id: domain.id };
  const project = await projects.insert(tx, { ...plain, ...inDomain, id: newId(), parent_id: domain.id });
  const user = await users.insert(tx, {
    ...inDomain,
    id: newId(),
    enabled: 1,
    password_hash: passwordHash,
    default_project_id: null,
    attributes: '{}',
  });
  const role = await createRoles(tx);
  const grant = { role_id: role.id, user_id: user.id, group_id: null };
  await insertAssignment(tx, { ...grant, target_id: project.id });
  await insertAssignment(tx, { ...grant, target_id: null });
}

export async function bootstrap(directory: Directory, options: BootstrapOptions): Promise<void> {
  // The default domain cannot be deleted, so only a new database lacks it.
  const defaultDomain = await directory.read((reader) => projects.find(reader, DEFAULT_DOMAIN_ID));
  const passwordHash = defaultDomain ? undefined : await hashPassword(await options.adminPassword());
  await directory.change(async (tx) => {
    if (passwordHash !== undefined) {
      await createAdmin(tx, passwordHash);
      await ensureRegion(tx, FIRST_REGION);
    }
    await syncBuiltinServices(tx, options.services);
  });
}
