import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { tagRoutes } from './routes.ts';
import { TAGGABLES } from './taggables.ts';
import { Tags } from './tags.ts';

export function tags(net: NetworkContext): Feature {
  return {
    routes: TAGGABLES.flatMap((kind) => tagRoutes(kind, new Tags(net, kind))),
    extensions: [
      ['standard-attr-tag', 'Tag support for resources', 'Resources have tags, and lists filter by them.'],
      ['tag-creation', 'Tag creation extension', 'One request adds several tags.'],
      // Older clients look for the same routes under these names.
      ['tag', 'Tag support', 'Networks have tags.'],
      ['tag-ext', 'Tag support for more resources', 'Subnets, subnet pools, ports and routers have tags.'],
    ],
  };
}
