import { policy } from '../../identity/index.ts';
import { authorize, type Caller, conflict, forbidden } from '../../platform/index.ts';
import { checkCount, type Image, type ImageSettings } from './image.ts';

export type Change =
  | { readonly kind: 'settings'; readonly settings: Partial<ImageSettings> }
  /** `create` needs the property to be absent, `replace` needs it to be present, and `set` takes either. */
  | { readonly kind: 'create' | 'replace' | 'set'; readonly property: string; readonly value: string }
  | { readonly kind: 'remove'; readonly property: string };

function withSettings(caller: Caller, image: Image, settings: Partial<ImageSettings>): Image {
  const changed = { ...image, ...settings };
  const owner = { projectId: image.owner };
  if (changed.owner !== image.owner) authorize(caller, policy.image.setOwner, owner);
  if (changed.visibility !== image.visibility) {
    if (changed.visibility === 'public') authorize(caller, policy.image.publicize, owner);
    if (changed.visibility === 'community') authorize(caller, policy.image.communitize, owner);
  }
  // The bytes are checked against the formats once, as they arrive.
  const keepsFormats =
    changed.diskFormat === image.diskFormat && changed.containerFormat === image.containerFormat;
  if (!keepsFormats && image.status !== 'queued') {
    throw forbidden('The attributes disk_format and container_format can change only on a queued image.');
  }
  return settings.tags ? { ...changed, tags: [...new Set(settings.tags)].sort() } : changed;
}

function changeProperty(
  properties: Map<string, string>,
  change: Exclude<Change, { kind: 'settings' }>,
): void {
  const { kind, property } = change;
  const isPresent = properties.has(property);
  if (isPresent && kind === 'create') throw conflict(`Property ${property} already present.`);
  if (!isPresent && (kind === 'replace' || kind === 'remove')) {
    throw conflict(`Property ${property} does not exist.`);
  }
  if (change.kind === 'remove') properties.delete(property);
  else properties.set(property, change.value);
}

/** The image as the changes, taken in order, would leave it. Creating an image follows the same rules. */
export function withChanges(caller: Caller, image: Image, changes: readonly Change[]): Image {
  let changed = image;
  let properties: Map<string, string> | undefined;
  for (const change of changes) {
    if (change.kind === 'settings') {
      changed = withSettings(caller, changed, change.settings);
    } else {
      properties ??= new Map(image.properties);
      changeProperty(properties, change);
    }
  }
  if (properties) changed = { ...changed, properties };
  checkCount('tags', changed.tags.length);
  checkCount('properties', changed.properties.size);
  return changed;
}
