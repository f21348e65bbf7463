import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  notFound,
  type Reader,
  type Rule,
  type Transaction,
} from '../../platform/index.ts';
import type { Image } from './image.ts';
import { findImage, type Viewer } from './store.ts';

export function viewerOf(caller: Caller): Viewer {
  return { projectId: caller.projectId, seesAll: allows(caller, policy.image.readAll) };
}

/** An image that the caller may not see is missing, like one that never was. */
export async function visibleImage(reader: Reader, caller: Caller, id: string): Promise<Image> {
  const image = await findImage(reader, id, viewerOf(caller));
  if (!image) throw notFound(`No image found with ID ${id}`);
  return image;
}

/** Locks the image, and checks the rule against its owner. */
export async function imageToChange(tx: Transaction, caller: Caller, id: string, rule: Rule): Promise<Image> {
  await tx.lock('image', id);
  const image = await visibleImage(tx, caller, id);
  authorize(caller, rule, { projectId: image.owner });
  return image;
}
