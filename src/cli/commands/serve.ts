import { once } from 'node:events';
import { Command } from 'commander';
import { type Logger, messageOf, systemClock } from '../../platform/index.ts';
import { baremetalSettings } from '../baremetal-settings.ts';
import { computeSettings } from '../compute-settings.ts';
import type { ControlPlane } from '../control-plane/control-plane.ts';
import { cloudsFile, shellQuote } from '../control-plane/data-dir.ts';
import { demoWelcome } from '../demo/welcome.ts';
import { addExamples } from '../examples.ts';
import { exposureOptions, readCertificate } from '../exposure-settings.ts';
import { limitHeapGrowth } from '../heap.ts';
import { networkSettings } from '../network-settings.ts';
import { openLog, stopSignal } from '../process.ts';
import { reservationSettings } from '../reservation-settings.ts';
import { retentionOf } from '../retention-settings.ts';
import { controlPlaneOptions, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings, type Settings } from '../settings.ts';

function nextSteps(dataDir: string, demo: boolean): string[] {
  const commands = demo
    ? [
        'openstack server create --flavor demo --image demo --network demo --wait first',
        'openstack server list',
      ]
    : ['openstack compute service list'];
  const login = `export OS_CLIENT_CONFIG_FILE=${shellQuote(cloudsFile(dataDir))} OS_CLOUD=berth`;
  return ['', 'In another terminal:', '', ...[login, ...commands].map((command) => `  ${command}`), ''];
}

/** If the files are unusable, the certificate in use stays. */
async function renewCertificate(
  controlPlane: ControlPlane,
  settings: Settings<typeof SERVE_SETTINGS>,
  log: Logger,
): Promise<void> {
  try {
    const certificate = readCertificate(settings);
    if (!certificate) return;
    await controlPlane.renew(certificate);
    log.info('Read the certificate again');
  } catch (error) {
    log.error({ reason: messageOf(error) }, 'Cannot renew the certificate');
  }
}

async function serve(command: Command): Promise<void> {
  limitHeapGrowth();
  const settings = await readSettings(command, SERVE_SETTINGS);
  const options = controlPlaneOptions(settings);
  const network = await networkSettings(settings);
  const log = openLog(settings['log-level']);
  const stop = stopSignal();
  const stopped = once(stop, 'abort');
  const { startControlPlane } = await import('../control-plane/control-plane.ts');
  const allOptions = {
    ...options,
    ...exposureOptions(settings),
    network,
    compute: computeSettings(settings),
    baremetal: baremetalSettings(settings),
    reservation: reservationSettings(settings),
    retention: retentionOf(settings),
    log,
    clock: systemClock,
  };
  const controlPlane = await startControlPlane(allOptions, stop).catch((error) => {
    if (!stop.aborted) throw error;
  });
  if (!controlPlane) return;
  if (settings['tls-cert']) process.on('SIGHUP', () => renewCertificate(controlPlane, settings, log));

  const advice = options.services.includes('identity') ? nextSteps(options.dataDir, options.demo) : [];
  const welcome = options.demo
    ? await demoWelcome(options.dataDir, settings['public-url'] ?? controlPlane.origin)
    : [];
  console.log([`Berth is serving on ${controlPlane.origin}`, ...welcome, ...advice].join('\n'));
  const { failed } = controlPlane;
  if (!failed.aborted) await Promise.race([stopped, once(failed, 'abort')]);
  await controlPlane.stop();
  failed.throwIfAborted();
}

export function serveCommand(): Command {
  const command = new Command('serve').description('run the control plane');
  addExamples(command, [
    'berth serve --demo',
    'berth serve --listen 192.0.2.1:8770 --data-dir /var/lib/berth',
  ]);
  return addSettings(command, SERVE_SETTINGS).action(() => serve(command));
}
