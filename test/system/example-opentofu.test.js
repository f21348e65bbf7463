import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { CLIENTS, EXAMPLES, expectWebServer, holdings, serveDemo } from './lab/examples.js';

/** Stands in for `tofu init`, which would download the provider. */
function useInstalledProvider(home) {
  const plugins = path.join(CLIENTS, 'plugins');
  const files = readdirSync(plugins, { recursive: true });
  const provider = files.find((file) => path.basename(file).startsWith('terraform-provider-openstack'));
  const folder = JSON.stringify(path.join(plugins, path.dirname(provider)));
  const settings = [
    'provider_installation {',
    `  dev_overrides { "terraform-provider-openstack/openstack" = ${folder} }`,
    '}',
  ];
  writeFileSync(path.join(home, '.tofurc'), settings.join('\n'));
}

test('OpenTofu applies the example, then plans no change, then destroys it', async () => {
  const { admin, home, run } = await serveDemo();
  const before = await holdings(admin);
  useInstalledProvider(home);
  // A copy, because the state is written beside the configuration.
  const example = path.join(EXAMPLES, 'opentofu');
  for (const file of readdirSync(example).filter((name) => name.endsWith('.tf'))) {
    copyFileSync(path.join(example, file), path.join(home, file));
  }
  const tofu = (command, ...args) => run('tofu', command, '-no-color', ...args);

  expect(await tofu('apply', '-auto-approve', '-input=false')).toContain('13 added, 0 changed, 0 destroyed');
  expect(await tofu('output', '-raw', 'address')).toBe(await expectWebServer(admin, 'tofu-web'));

  expect(await tofu('plan', '-detailed-exitcode', '-input=false')).toContain('No changes.');

  expect(await tofu('destroy', '-auto-approve', '-input=false')).toContain('13 destroyed');
  expect(await holdings(admin)).toEqual(before);
});
