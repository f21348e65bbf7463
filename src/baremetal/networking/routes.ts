import { type NodePorts, parseMac } from '../../network/index.ts';
import { type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { peerOf } from '../ramdisk/addresses.ts';
import { BOOT_PATH, diskScript, introductionScript, scriptReply } from '../ramdisk/ipxe.ts';
import { isKnownNic } from './store.ts';

/**
 * iPXE on an unknown machine comes here first, and names its MAC. Its ramdisk is no PXE client, and would get no
 * answer from DHCP otherwise. It has no credential, so it is heard only from an address that is set aside for it.
 */
export function newcomerRoute({ db, settings }: Baremetal, ports: NodePorts): Route {
  return route({
    method: 'GET',
    path: `${BOOT_PATH}/newcomer`,
    access: 'public',
    query: strict({ mac: Type.String({ maxLength: 64 }) }),
    async handle({ query, stream }) {
      const mac = parseMac(query.mac);
      await db.write(async (tx) => {
        tx.relaxLockOrder();
        if (!(await isKnownNic(tx, mac))) await ports.keepAddress(tx, peerOf(stream), mac);
      });
      return scriptReply(settings.provisioningUrl ? introductionScript(settings) : diskScript());
    },
  });
}
