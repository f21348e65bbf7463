import path from 'node:path';
import { expect, test } from 'vitest';
import { EXAMPLES, expectWebServer, holdings, serveDemo } from './lab/examples.js';

const example = (file) => path.join(EXAMPLES, 'ansible', file);

test('the play changes nothing the second time, the inventory finds its server, and down.yml deletes it all', async () => {
  const { admin, run } = await serveDemo();
  const before = await holdings(admin);

  expect(await run('ansible-playbook', example('up.yml'))).toMatch(/ok=10 +changed=9 /);
  const address = await expectWebServer(admin, 'ansible-web');
  const made = await holdings(admin);

  const again = await run('ansible-playbook', example('up.yml'));
  expect(again).toMatch(/ok=10 +changed=0 /);
  expect(again).toContain(`"${address}"`);
  expect(await holdings(admin)).toEqual(made);

  const inventory = JSON.parse(await run('ansible-inventory', '-i', example('openstack.yml'), '--list'));
  expect(inventory.web.hosts).toEqual(['ansible-web']);
  expect(JSON.stringify(inventory._meta.hostvars['ansible-web'].ansible_host)).toContain(`"${address}"`);

  await run('ansible-playbook', example('down.yml'));
  expect(await holdings(admin)).toEqual(before);
});
