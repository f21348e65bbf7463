import { badRequest } from '../../platform/index.ts';
import type { Json, Node } from '../nodes/node.ts';

const TEXT_HINTS = [
  'name',
  'model',
  'vendor',
  'serial',
  'wwn',
  'wwn_with_extension',
  'wwn_vendor_extension',
  'hctl',
  'by_path',
];
const HINTS = [...TEXT_HINTS, 'size', 'rotational'];
const SIZE = /^(?:(?:[=!<>]=|[=<>])? *[1-9]\d*|<or> *[1-9]\d*(?: +<or> *[1-9]\d*)*)$/;
const BOOLEAN = /^(?:true|false|t|f|yes|no|y|n|on|off|1|0)$/i;

/** What the value should have been, if it is not. */
function faultOf(hint: string, value: unknown): string | undefined {
  const text = typeof value === 'object' ? '' : String(value).trim();
  if (hint === 'size') return SIZE.test(text) ? undefined : 'a whole number of GiB, such as 480 or ">= 400"';
  if (hint === 'rotational') return BOOLEAN.test(text) ? undefined : 'true or false';
  return typeof value === 'string' && text !== '' ? undefined : 'text that is not empty';
}

function checkedHints(field: string, hints: unknown): Json | undefined {
  if (hints === undefined || hints === null) return undefined;
  if (typeof hints !== 'object' || Array.isArray(hints)) {
    throw badRequest(`${field} must be an object, such as {"serial": "S3Z8NB0K"}.`);
  }
  const entries = Object.entries(hints);
  for (const [hint, value] of entries) {
    if (!HINTS.includes(hint)) {
      throw badRequest(`${field} has the unknown hint ${hint}. The hints are ${HINTS.join(', ')}.`);
    }
    const expected = faultOf(hint, value);
    if (expected) throw badRequest(`The hint ${hint} in ${field} must be ${expected}.`);
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The hints by which the ramdisk picks the disk for the image. Throws a 400 for bad ones. */
export function rootDeviceOf(node: Node): Json | undefined {
  return (
    checkedHints('instance_info.root_device', node.instance_info.root_device) ??
    checkedHints('properties.root_device', node.properties.root_device)
  );
}
