import { policy } from '../../identity/index.ts';
import { type Route, route } from '../../platform/index.ts';
import type { Diagnostics } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { type Diagnosis, diagnose } from './diagnostics.ts';
import { flavorOf } from './store.ts';

type Traffic = Diagnostics['nics'][number]['sent'];

/** Before 2.48 each driver has its own keys. These are libvirt's, with memory in KiB. */
function flatView({ server, figures }: Diagnosis): object {
  const view: Record<string, number> = {
    memory: flavorOf(server).memoryMb * 1024,
    'memory-rss': figures.residentMemoryMb * 1024,
  };
  for (const [index, time] of figures.cpuNanoseconds.entries()) view[`cpu${index}_time`] = Math.round(time);
  for (const disk of figures.disks) {
    view[`${disk.name}_read`] = disk.readBytes;
    view[`${disk.name}_read_req`] = disk.readRequests;
    view[`${disk.name}_write`] = disk.writtenBytes;
    view[`${disk.name}_write_req`] = disk.writeRequests;
    view[`${disk.name}_errors`] = disk.errors;
  }
  const addTraffic = (prefix: string, traffic: Traffic): void => {
    view[prefix] = traffic.bytes;
    view[`${prefix}_packets`] = traffic.packets;
    view[`${prefix}_errors`] = traffic.errors;
    view[`${prefix}_drop`] = traffic.dropped;
  };
  for (const { portId, received, sent } of figures.nics) {
    const device = `tap${portId.slice(0, 11)}`;
    addTraffic(`${device}_rx`, received);
    addTraffic(`${device}_tx`, sent);
  }
  return view;
}

function trafficView(direction: 'rx' | 'tx', traffic: Traffic): object {
  return {
    [`${direction}_octets`]: traffic.bytes,
    [`${direction}_packets`]: traffic.packets,
    [`${direction}_errors`]: traffic.errors,
    [`${direction}_drop`]: traffic.dropped,
    [`${direction}_rate`]: null,
  };
}

function standardView({ fleet }: Compute, { server, figures }: Diagnosis): object {
  const { cpuNanoseconds, disks, nics } = figures;
  return {
    state: 'running',
    // The format allows only Nova's own drivers, and this is the one that runs QEMU.
    driver: 'libvirt',
    hypervisor: fleet.directory.byId(server.host_id ?? '')?.report.hypervisor.type.toLowerCase() ?? null,
    hypervisor_os: 'linux',
    uptime: figures.uptimeSeconds,
    config_drive: true,
    num_cpus: cpuNanoseconds.length,
    num_disks: disks.length,
    num_nics: nics.length,
    memory_details: { maximum: flavorOf(server).memoryMb, used: figures.residentMemoryMb },
    cpu_details: cpuNanoseconds.map((time, id) => ({ id, time: Math.round(time), utilisation: null })),
    disk_details: disks.map((disk) => ({
      read_bytes: disk.readBytes,
      read_requests: disk.readRequests,
      write_bytes: disk.writtenBytes,
      write_requests: disk.writeRequests,
      errors_count: disk.errors,
    })),
    nic_details: nics.map(({ macAddress, received, sent }) => ({
      mac_address: macAddress,
      ...trafficView('rx', received),
      ...trafficView('tx', sent),
    })),
  };
}

export function diagnosticsRoute(compute: Compute): Route {
  return route({
    method: 'GET',
    path: '/v2.1/servers/:id/diagnostics',
    access: policy.server.diagnose,
    async handle({ caller, params, version }) {
      const diagnosis = await diagnose(compute, caller, params.id);
      return version.atLeast('2.48') ? standardView(compute, diagnosis) : flatView(diagnosis);
    },
  });
}
