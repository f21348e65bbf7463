import { existsSync, readFileSync } from 'node:fs';
import { readCloudEntry } from '../client/clouds-file.ts';
import { cloudsFile } from '../control-plane/data-dir.ts';
import { DEMO_MEMBER, memberPasswordFile } from './fleet.ts';

/** A password that the operator chose may be in use elsewhere, so it is never printed. */
async function adminPasswordIn(dataDir: string): Promise<string> {
  const entry = await readCloudEntry('berth', [cloudsFile(dataDir)]).catch(() => undefined);
  const password = entry?.text('password') ?? '';
  const isRandom = /^[0-9a-f]{32}$/.test(password) && password !== process.env.BERTH_ADMIN_PASSWORD;
  return isRandom ? password : `(see ${cloudsFile(dataDir)})`;
}

export async function demoWelcome(dataDir: string, origin: string): Promise<string[]> {
  const file = memberPasswordFile(dataDir);
  const member = existsSync(file) ? [`  Member:   ${DEMO_MEMBER} / ${readFileSync(file, 'utf8')}`] : [];
  return [
    '',
    'This is a demo. Its machines are simulated, and its servers run nothing.',
    '',
    `  Console:  ${origin}/`,
    ...member,
    `  Operator: admin / ${await adminPasswordIn(dataDir)}`,
  ];
}
