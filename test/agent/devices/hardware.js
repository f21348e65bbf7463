import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { scratchDir } from '../qemu/scratch.js';

/** A sysfs tree with these PCI functions, by address. Unless told otherwise, each is ready for a guest. */
export function sysfsWith(functions) {
  const root = scratchDir();
  for (const [address, settings] of Object.entries(functions)) {
    const {
      ids = '10de:2330',
      kind = '030200',
      driver = 'vfio-pci',
      group = address,
      groupName,
      parent,
    } = settings;
    const directory = path.join(root, 'bus/pci/devices', address);
    mkdirSync(directory, { recursive: true });
    const [vendor, device] = ids.split(':');
    for (const [name, digits] of Object.entries({ vendor, device, class: kind })) {
      writeFileSync(path.join(directory, name), `0x${digits}\n`);
    }
    if (driver) symlinkSync(`../../drivers/${driver}`, path.join(directory, 'driver'));
    if (parent) symlinkSync(`../${parent}`, path.join(directory, 'physfn'));
    if (!group) continue;
    const groupDirectory = path.join(root, 'kernel/iommu_groups', group);
    mkdirSync(groupDirectory, { recursive: true });
    if (groupName) writeFileSync(path.join(groupDirectory, 'name'), `${groupName}\n`);
    symlinkSync(groupDirectory, path.join(directory, 'iommu_group'));
  }
  return root;
}

/** A cleaning command whose name a shell would trip over. It notes each run, then runs `body` in its own folder. */
export function cleaningScript(body) {
  const directory = scratchDir();
  const program = path.join(directory, 'wipe it; $now');
  writeFileSync(program, `#!/bin/sh\ncd '${directory}'\necho "$# $1" >> runs\n${body}\n`, { mode: 0o755 });
  const read = (name) =>
    existsSync(path.join(directory, name)) ? readFileSync(path.join(directory, name), 'utf8') : '';
  return { program, read, touch: (name) => writeFileSync(path.join(directory, name), '') };
}

export const UNTIL_TOLD = 'until [ -e done ]; do sleep 0.02; done';
