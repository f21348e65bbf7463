import {
  ApiError,
  authorize,
  type Caller,
  conflict,
  DAY_MS,
  noteMade,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Directory } from '../directory.ts';
import { policy } from '../policy.ts';
import { projects } from '../projects/store.ts';
import type { Project, User } from '../schema.ts';
import { hashPassword, hashToken, newSecret } from '../secrets.ts';
import { endPasswordAccess } from '../users/password-access.ts';
import { users } from '../users/store.ts';
import { findLink, replaceLink } from './store.ts';

export const USUAL_LINK_LIFETIME_MS = 7 * DAY_MS;
export const LONGEST_LINK_LIFETIME_MS = 30 * DAY_MS;

const REMEDY = 'Ask your administrator for a new one.';

export interface IssuedLink {
  readonly userId: string;
  readonly token: string;
  readonly expiresAt: number;
}

export interface LinkHolder {
  readonly user: User;
  readonly domain: Project;
}

/** Takes the place of the user's earlier link. */
export async function issueLink(tx: Transaction, userId: string, expiresAt: number): Promise<IssuedLink> {
  const token = newSecret();
  await replaceLink(tx, { hash: hashToken(token), user_id: userId, expires_at: expiresAt });
  return { userId, token, expiresAt };
}

async function holderOf(reader: Reader, token: string, now: number): Promise<LinkHolder> {
  const link = await findLink(reader, hashToken(token));
  if (!link) {
    const causes = 'It has been used, replaced or withdrawn, has expired, or was not copied whole.';
    throw notFound(`This link does not work. ${causes} ${REMEDY}`);
  }
  if (link.expires_at <= now) throw new ApiError(410, `This link has expired. ${REMEDY}`);
  const user = await users.get(reader, link.user_id);
  return { user, domain: await projects.get(reader, user.domain_id) };
}

/** One-time links with which users choose their own passwords, so that nobody has to send them one. */
export class PasswordLinks {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  create(caller: Caller, userId: string, lifetimeMs: number): Promise<IssuedLink> {
    authorize(caller, policy.user.write);
    return this.#directory.change(async (tx) => {
      const user = await users.get(tx, userId);
      const domain = await projects.get(tx, user.domain_id);
      if (!user.enabled) throw conflict(`The user ${user.name} is disabled. Enable it first.`);
      if (!domain.enabled) throw conflict(`The domain ${domain.name} is disabled. Enable it first.`);
      noteMade(tx, [user.id]);
      return issueLink(tx, user.id, this.#directory.clock.now() + lifetimeMs);
    });
  }

  check(token: string): Promise<LinkHolder> {
    return this.#directory.read((reader) => holderOf(reader, token, this.#directory.clock.now()));
  }

  async redeem(token: string, password: string): Promise<LinkHolder> {
    // First, so that a stranger cannot make Berth hash anything.
    await this.check(token);
    const passwordHash = await hashPassword(password);
    return this.#directory.change(async (tx) => {
      // Again under the directory's lock, where only the first of a race still finds the link.
      const holder = await holderOf(tx, token, this.#directory.clock.now());
      await endPasswordAccess(tx, holder.user.id);
      await users.update(tx, holder.user, { password_hash: passwordHash });
      noteMade(tx, [holder.user.id]);
      return holder;
    });
  }
}
