import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { Rack } from '../../baremetal/support.js';
import { ADMIN_PASSWORD, Tenant } from '../../support/cloud.js';
import { cleanEnvironment, serve } from '../../support/command.js';
import { storageForTest } from '../../support/storage.js';
import { openrc } from './openrc.js';

/** Someone with Debian's clients and an openrc. `tenant` is the same login, for what needs no client. */
class User {
  #environment;

  static async logIn(origin, name, password) {
    return new User(await Tenant.logIn(origin, name, password, name), openrc(origin, name, password));
  }

  constructor(tenant, variables) {
    this.tenant = tenant;
    this.rack = new Rack(tenant);
    this.reservation = tenant.root.with({}, '/reservation/v1');
    this.#environment = cleanEnvironment(variables);
  }

  /** Returns what the command printed. Words with spaces go in `more`. */
  async run(line, ...more) {
    const [program, ...words] = line.split(' ');
    return (await promisify(execFile)(program, [...words, ...more], { env: this.#environment })).stdout;
  }

  /** Blazar's commands that create print a line before their JSON. */
  async read(line, ...more) {
    const printed = await this.run(line, ...more, '-f', 'json');
    return JSON.parse(printed.replace(/^Created a new \w+:\n/, ''));
  }

  /** Returns the complaint of a command that must fail. */
  async refusal(line, ...more) {
    const outcome = await this.run(line, ...more).catch((error) => error);
    expect(outcome, `${line} fails`).toMatchObject({ code: 1 });
    return outcome.stderr.trim();
  }

  /** Runs a script of this folder with Debian's Python, and returns the JSON that it printed. */
  async python(script, ...args) {
    const file = fileURLToPath(new URL(script, import.meta.url));
    // Without -B, Python leaves compiled modules in the source tree.
    return JSON.parse(await this.run('/usr/bin/python3 -B', file, ...args.map(String)));
  }
}

/** `berth serve` on loopback for the length of one test, with its admin and a plain member of the project `alice`. */
export async function serveForClients(...flags) {
  const { origin } = await serve(await storageForTest(), flags);
  const admin = await User.logIn(origin, 'admin', ADMIN_PASSWORD);
  const addMember = async (name) => {
    await admin.tenant.addTenant(name);
    return User.logIn(origin, name, name);
  };
  return { admin, alice: await addMember('alice'), addMember };
}
