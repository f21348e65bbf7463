import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { hashToken } from '../../identity/index.ts';
import { notFound, optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { peerOf } from './addresses.ts';
import { imageKeyOf } from './image-link.ts';
import { BOOT_PATH, diskScript, introductionScript, ramdiskScript, scriptReply } from './ipxe.ts';
import type { Registration } from './registration.ts';
import { reportBody } from './report.ts';
import type { Sessions } from './sessions.ts';

function bytesReply(body: Readable, sizeBytes: number): Reply {
  return new Reply({
    headers: { 'content-type': 'application/octet-stream', 'content-length': String(sizeBytes) },
    body,
  });
}

/** What a machine asks of Berth on its way into the ramdisk, and the image that it writes there. */
export function bootRoutes(bm: Baremetal, sessions: Sessions, registration: Registration): Route[] {
  const { db, settings } = bm;

  async function scriptFor(mac: string | undefined, peer: string): Promise<string> {
    if (!settings.provisioningUrl) return diskScript();
    if (mac === undefined) return introductionScript(settings);
    const boot = await registration.bootOf(mac, peer);
    return boot ? ramdiskScript(settings, boot.node, mac) : diskScript();
  }

  function fileRoute(name: string, file: string | undefined): Route {
    return route({
      method: 'GET',
      path: `${BOOT_PATH}/${name}`,
      access: 'public',
      async handle({ stream }) {
        const isNode = await db.read((reader) => bm.networks.isBootAddress(reader, peerOf(stream)));
        if (!isNode || file === undefined) throw notFound(`Berth has no ${name} for this caller.`);
        const { size } = await stat(file);
        return bytesReply(createReadStream(file), size);
      },
    });
  }

  return [
    route({
      method: 'GET',
      path: `${BOOT_PATH}/ipxe`,
      access: 'public',
      query: strict({ mac: optional(Type.String({ pattern: '^[0-9a-f]{2}(:[0-9a-f]{2}){5}$' })) }),
      async handle({ query, stream }) {
        return scriptReply(await scriptFor(query.mac, peerOf(stream)));
      },
    }),
    fileRoute('kernel', settings.deployKernel),
    fileRoute('ramdisk', settings.deployRamdisk),
    route({
      method: 'POST',
      path: `${BOOT_PATH}/inventory`,
      access: 'public',
      body: reportBody,
      handle: async ({ body, stream }) => ({ uuid: await registration.report(body, peerOf(stream)) }),
    }),
    route({
      method: 'GET',
      path: `${BOOT_PATH}/images/:id/:key`,
      access: 'public',
      async handle({ params, stream }) {
        const found = await db.read((reader) => registration.expected(reader, params.id, peerOf(stream)));
        const token = found && sessions.tokenOf(found.session);
        const isAllowed = token !== undefined && hashToken(params.key) === hashToken(imageKeyOf(token));
        const imageId = isAllowed ? found?.node.deployment?.image?.id : undefined;
        const image = imageId === undefined ? undefined : await bm.images.open(imageId);
        if (!image) throw notFound('The image is gone, or no deploy has this URL.');
        return bytesReply(image.stream, image.sizeBytes);
      },
    }),
  ];
}
