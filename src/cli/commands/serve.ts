import { once } from 'node:events';
import { Command } from 'commander';
import { StartupError, systemClock } from '../../platform/index.ts';
import { baremetalSettings } from '../baremetal-settings.ts';
import { computeSettings } from '../compute-settings.ts';
import { cloudsFile, shellQuote } from '../control-plane/data-dir.ts';
import { networkSettings } from '../network-settings.ts';
import { openLog, stopSignal } from '../process.ts';
import { reservationSettings } from '../reservation-settings.ts';
import { controlPlaneOptions, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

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

async function serve(command: Command): Promise<void> {
  const settings = await readSettings(command, SERVE_SETTINGS);
  const options = controlPlaneOptions(settings);
  const network = await networkSettings(settings);
  const stopped = once(stopSignal(), 'abort');
  const { startControlPlane } = await import('../control-plane/control-plane.ts');
  const controlPlane = await startControlPlane({
    ...options,
    network,
    compute: computeSettings(settings),
    baremetal: baremetalSettings(settings),
    reservation: reservationSettings(settings),
    log: openLog(settings['log-level']),
    clock: systemClock,
  });

  const advice = options.services.includes('identity') ? nextSteps(options.dataDir, options.demo) : [];
  console.log([`Berth is serving on ${controlPlane.origin}`, ...advice].join('\n'));
  const { superseded } = controlPlane;
  if (!superseded.aborted) await Promise.race([stopped, once(superseded, 'abort')]);
  await controlPlane.stop();
  if (superseded.aborted) throw new StartupError('Another berth serve has taken over the database.');
}

export function serveCommand(): Command {
  const command = new Command('serve').description('run the control plane');
  return addSettings(command, SERVE_SETTINGS).action(() => serve(command));
}
