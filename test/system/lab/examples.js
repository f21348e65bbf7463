import { existsSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { ADMIN_PASSWORD, Tenant } from '../../support/cloud.js';
import { launch, serve } from '../../support/command.js';
import { storageForTest } from '../../support/storage.js';

export const EXAMPLES = fileURLToPath(new URL('../../../examples', import.meta.url));
export const CLIENTS = fileURLToPath(new URL('../../../build/clients', import.meta.url));

const COLLECTIONS = ['networks', 'subnets', 'ports', 'routers', 'floatingips', 'security-groups'];

/** `berth serve --demo` for the length of one test, and a user's home with a public key in its usual place. */
export async function serveDemo() {
  if (!existsSync(CLIENTS)) throw new Error('The clients are missing. Run .ci/install-clients.');
  const storage = await storageForTest();
  const { origin } = await serve(storage, ['--demo']);
  const admin = await Tenant.logIn(origin, 'admin', ADMIN_PASSWORD, 'admin');

  const { dataDir: home } = await storageForTest();
  const env = {
    HOME: home,
    PATH: [path.join(CLIENTS, 'bin'), process.env.PATH].join(path.delimiter),
    // Ansible refuses to run in any other encoding.
    LC_ALL: 'C.UTF-8',
    OS_CLIENT_CONFIG_FILE: path.join(storage.dataDir, 'clouds.yaml'),
    OS_CLOUD: 'berth',
    TF_CLI_CONFIG_FILE: path.join(home, '.tofurc'),
  };

  /** Returns what a program that must succeed has printed. */
  async function run(program, ...args) {
    const { status, stdout, stderr } = await launch(program, args, { env, cwd: home }).ended;
    expect(status, `${program} ${args.join(' ')}\n${stdout}\n${stderr}`).toBe(0);
    return stdout;
  }

  const keyFile = path.join(home, '.ssh', 'id_ed25519');
  mkdirSync(path.dirname(keyFile));
  await run('ssh-keygen', '-t', 'ed25519', '-N', '', '-f', keyFile);
  return { admin, home, publicKeyFile: `${keyFile}.pub`, run };
}

/** The ids of all that an example could leave behind. */
export async function holdings({ compute, network }) {
  const { servers } = await compute.ok('GET', '/servers');
  const { keypairs } = await compute.ok('GET', '/os-keypairs');
  const found = {
    servers: servers.map(({ id }) => id),
    keypairs: keypairs.map(({ keypair }) => keypair.name),
  };
  for (const collection of COLLECTIONS) {
    const listed = await network.ok('GET', `/${collection}?sort_key=id&sort_dir=asc`);
    found[collection] = listed[collection.replace('-', '_')].map(({ id }) => id);
  }
  return found;
}

/** Checks the server that each example makes, and returns its floating IP. */
export async function expectWebServer({ compute, network }, name) {
  const { servers } = await compute.ok('GET', `/servers/detail?name=${name}`);
  expect(servers).toMatchObject([{ status: 'ACTIVE', key_name: name, security_groups: [{ name }] }]);
  const addresses = servers[0].addresses[name];
  expect(addresses.map((address) => address['OS-EXT-IPS:type'])).toEqual(['fixed', 'floating']);

  const [group] = (await network.ok('GET', `/security-groups?name=${name}`)).security_groups;
  const ingress = group.security_group_rules.filter(({ direction }) => direction === 'ingress');
  expect(ingress.map((rule) => rule.port_range_min).sort()).toEqual([22, 80]);
  return addresses[1].addr;
}
