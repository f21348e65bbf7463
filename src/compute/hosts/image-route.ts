import { notFound, Reply, type Route, route } from '../../platform/index.ts';
import { AGENT_PATHS } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { hostUsesImage } from '../servers/store.ts';

/** An agent may fetch the images of its own servers, and no others. */
export function agentImageRoute({ db, fleet, images }: Compute): Route {
  return route({
    method: 'GET',
    path: `${AGENT_PATHS.images}/:id`,
    access: 'public',
    async handle({ headers, params }) {
      const host = await fleet.credentials.authenticate(headers);
      const isNeeded = await db.read((reader) => hostUsesImage(reader, host.id, params.id));
      const image = isNeeded ? await images.open(params.id) : undefined;
      if (!image) throw notFound(`Image ${params.id} is gone, or no server on this host uses it.`);
      try {
        await fleet.credentials.admit(headers, image.stream);
      } catch (error) {
        image.stream.destroy();
        throw error;
      }
      const replyHeaders = {
        'content-type': 'application/octet-stream',
        'content-length': String(image.sizeBytes),
      };
      return new Reply({ headers: replyHeaders, body: image.stream });
    },
  });
}
