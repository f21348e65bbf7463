// Takes a QEMU machine through inspection, a deploy and cleaning with the real ironic-python-agent. The checks are in
// test/stock-agent.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { refuse, requireRoot, runCheck } from './checking.js';

const BUILDER = fileURLToPath(new URL('build-agent-ramdisk.js', import.meta.url));

const [directory, firmware = 'uefi', ...rest] = process.argv.slice(2);
if (!directory || directory.startsWith('-') || !['bios', 'uefi'].includes(firmware) || rest.length > 0) {
  refuse(
    'Usage: node scripts/check-agent-ramdisk.js DIRECTORY [uefi|bios]\n' +
      "Unless DIRECTORY has the files kernel and ramdisk, they are built there from Debian 13's packages.",
  );
}
requireRoot();

const ramdiskDir = path.resolve(directory);
if (!['kernel', 'ramdisk'].every((name) => existsSync(path.join(ramdiskDir, name)))) {
  execFileSync(process.execPath, [BUILDER, ramdiskDir], { stdio: 'inherit' });
}
await runCheck('test/stock-agent/deploy.check.js', {
  provide: { ramdiskDir, firmware },
  testTimeout: 3_600_000,
  bail: 1,
});
