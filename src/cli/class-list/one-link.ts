import { PASSWORD_LINK, PASSWORD_LINKS_PATH } from '../../identity/index.ts';
import { optional, StartupError, Type } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { printable } from '../text.ts';
import { warnIfLocal } from './report.ts';
import { explainIfNotServed } from './submit.ts';

const NAMED = { id: Type.String(), name: Type.String() };
const USER = Type.Object({ ...NAMED, domain_id: Type.String(), email: optional(Type.Unknown()) });
const USERS = Type.Object({ users: Type.Array(USER) });
const DOMAINS = Type.Object({ domains: Type.Array(Type.Object(NAMED)) });
const REPLY = Type.Object({ password_link: PASSWORD_LINK });

type User = Type.Static<typeof USER>;

export interface LinkOptions {
  readonly domain: string | undefined;
  readonly lifetimeSeconds: number | undefined;
  readonly json: boolean;
}

function isAlike(value: unknown, typed: string): boolean {
  return typeof value === 'string' && value.toLowerCase() === typed.trim().toLowerCase();
}

async function usersIn(call: AdminCall, domain: string | undefined): Promise<User[]> {
  const get = (path: string): Promise<unknown> =>
    call('GET', `/identity/v3/${path}`).catch(explainIfNotServed);
  const { users } = expectShape(USERS, await get('users'), 'the list of users');
  if (domain === undefined) return users;
  const { domains } = expectShape(DOMAINS, await get('domains'), 'the list of domains');
  const found = domains.find(({ name }) => isAlike(name, domain)) ?? domains.find(({ id }) => id === domain);
  if (!found) throw new StartupError(`There is no domain ${domain}.`);
  return users.filter((user) => user.domain_id === found.id);
}

async function findUser(call: AdminCall, typed: string, domain: string | undefined): Promise<User> {
  const users = await usersIn(call, domain);
  const found = users.filter(({ id, name, email }) =>
    [id, name, email].some((value) => isAlike(value, typed)),
  );
  if (found.length > 1) {
    const choices = found.map(({ id, name }) => `${id} (${name})`).join(', ');
    throw new StartupError(`${typed} fits several users. Use --domain, or one of these ids: ${choices}.`);
  }
  if (!found[0]) throw new StartupError(`No user has the login, id or e-mail address ${typed}.`);
  return found[0];
}

/** Only the URL goes to stdout, so that a script can take it. */
export async function printNewLink(call: AdminCall, typed: string, options: LinkOptions): Promise<void> {
  const user = await findUser(call, typed, options.domain);
  const body = { password_link: { user_id: user.id, expires_in: options.lifetimeSeconds } };
  const answer = await call('POST', PASSWORD_LINKS_PATH, body).catch(explainIfNotServed);
  const reply = expectShape(REPLY, answer, `POST ${PASSWORD_LINKS_PATH}`);
  const { url, expires_at: expiresAt } = reply.password_link;
  console.log(options.json ? JSON.stringify(reply, null, 2) : printable(url));
  if (!options.json) {
    console.error(
      printable(`It sets the password of ${user.name} once, until ${expiresAt}. Any earlier link has ended.`),
    );
  }
  warnIfLocal(url);
}
