import type { Json, Node } from './node.ts';

/** Ironic takes `capabilities` as `key:value,key:value`, as an object, or as the JSON of one. */
export function capabilitiesOf({ capabilities }: Json): Json {
  if (typeof capabilities === 'object' && capabilities !== null) return capabilities as Json;
  if (typeof capabilities !== 'string') return {};
  const pairs = capabilities.replace(/[{}"]/g, '').split(',');
  return Object.fromEntries(pairs.map((pair) => pair.split(':').map((part) => part.trim())));
}

/** Nothing if the node names none, which leaves it to the firmware. */
export function bootModeOf(node: Node): 'bios' | 'uefi' | undefined {
  const mode = capabilitiesOf(node.instance_info).boot_mode ?? capabilitiesOf(node.properties).boot_mode;
  return mode === 'bios' || mode === 'uefi' ? mode : undefined;
}

/** As `key:value,key:value`. */
export function capabilitiesText(capabilities: Json): string {
  const pairs = Object.entries(capabilities).filter(([key]) => key !== '');
  return pairs.map((pair) => pair.join(':')).join();
}

export function withBootMode(properties: Json, mode: 'bios' | 'uefi'): Json {
  return {
    ...properties,
    capabilities: capabilitiesText({ ...capabilitiesOf(properties), boot_mode: mode }),
  };
}
