// Debian's cloud-init, unpacked but not installed, reads a config drive that the driver wrote.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeConfigDrive } from '../../src/agent/qemu/disks/config-drive.ts';
import { addressOf, nicOf, specOf } from '../agent/qemu/specs.js';
import { Lab } from './lab/lab.js';

const lab = new Lab();
afterAll(() => lab.close());

const run = (program, ...args) => execFileSync(program, args, { cwd: lab.dir, stdio: 'pipe' });

function unpackCloudInit() {
  run('apt-get', 'download', 'cloud-init', 'python3-configobj');
  for (const name of readdirSync(lab.dir)) {
    if (name.endsWith('.deb')) run('dpkg-deb', '-x', name, 'cloud-init');
  }
  return lab.path('cloud-init/usr/lib/python3/dist-packages');
}

function unpackDrive(iso) {
  const latest = lab.path('cloud/seed/config_drive/openstack/latest');
  mkdirSync(latest, { recursive: true });
  for (const file of run('isoinfo', '-R', '-f', '-i', iso)
    .toString()
    .match(/^\/openstack\/latest\/.+/gm)) {
    writeFileSync(path.join(latest, path.basename(file)), run('isoinfo', '-R', '-x', file, '-i', iso));
  }
  return lab.path('cloud');
}

test('cloud-init reads the identity, keys, user data and networks', async () => {
  lab.wire();
  const userData = Buffer.from([0x1f, 0x8b, 0x00, 0xff]);
  const routes = [{ destination: '203.0.113.0/25', nextHop: '192.0.2.2' }];
  const first = [
    addressOf('192.0.2.10', { gateway: '192.0.2.1', dnsServers: ['192.0.2.53'], routes }),
    addressOf('2001:db8::10', { gateway: '2001:db8::1' }),
  ];
  const spec = specOf({
    keys: [{ name: 'a "key"', type: 'ssh', data: 'ssh-ed25519 AAAA lab' }],
    metadata: { rôle: 'a\nb' },
    userData: userData.toString('base64'),
    nics: [nicOf(first), nicOf([addressOf('10.0.0.10', { gateway: '10.0.0.1' })], { mtu: 1450 })],
  });
  const iso = lab.path('config.iso');
  await writeConfigDrive(spec, iso, new AbortController().signal);
  expect(run('blkid', '-p', '-o', 'export', iso).toString()).toMatch(/^LABEL=config-2$.*^TYPE=iso9660$/ms);

  const names = JSON.stringify(
    Object.fromEntries(spec.nics.map((nic, index) => [nic.macAddress, `eth${index}`])),
  );
  const command = [
    '/usr/bin/python3',
    path.resolve('test/system/lab/read-config-drive.py'),
    unpackDrive(iso),
    names,
  ];
  const { interfaces, ...read } = JSON.parse(await lab.host.run(command, { PYTHONPATH: unpackCloudInit() }));

  expect(read).toEqual({
    instanceId: spec.id,
    hostname: 'web',
    keys: ['ssh-ed25519 AAAA lab'],
    meta: { rôle: 'a\nb' },
    seedBytes: 512,
    userData: userData.toString('hex'),
  });
  const [, eth0, eth1] = interfaces.split(/^auto eth\d$/m);
  expect(interfaces).toContain('dns-nameservers 192.0.2.53');
  expect(eth0).toContain('address 192.0.2.10/24');
  expect(eth0).toContain('address 2001:db8::10/64');
  expect(eth0).toContain('default gw 192.0.2.1');
  expect(eth0).toContain('default gw 2001:db8::1');
  expect(eth0).toContain('203.0.113.0/25 gw 192.0.2.2');
  expect(eth1).toMatch(/address 10.0.0.10\/24\s+mtu 1450/);
  expect(eth1).not.toContain('default');
});
