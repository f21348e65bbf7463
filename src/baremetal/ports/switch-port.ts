import { invalidField } from '../../platform/index.ts';
import type { Json } from '../nodes/node.ts';

const FIELD = 'local_link_connection';
const KEYS = ['switch_info', 'switch_id', 'port_id', 'network_type'];
const LONGEST_VALUE = 255;

function parseSwitchId(text: string): string {
  const id = text.toLowerCase();
  if (/^([0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{16})$/.test(id)) return id.replaceAll('-', ':');
  throw invalidField(FIELD, `The switch_id '${text}' is neither a MAC address nor an OpenFlow datapath id.`);
}

/** Where a NIC's cable ends, as it is stored. Berth knows a switch by `switch_info`, so `switch_id` may be left out. */
export function parseSwitchPort(given: Json): Json {
  // The command-line client sends port_id=7 as a number.
  const link = Number.isInteger(given.port_id) ? { ...given, port_id: String(given.port_id) } : given;
  for (const [key, value] of Object.entries(link)) {
    if (!KEYS.includes(key)) throw invalidField(FIELD, `'${key}' is not one of ${KEYS.join(', ')}.`);
    if (typeof value !== 'string' || value === '' || value.length > LONGEST_VALUE) {
      throw invalidField(FIELD, `Its ${key} must be text of 1 to ${LONGEST_VALUE} characters.`);
    }
  }
  const { network_type: type = 'managed', switch_id: switchId, switch_info, port_id } = link;
  if (type !== 'managed' && type !== 'unmanaged') {
    throw invalidField(FIELD, 'Its network_type must be managed or unmanaged.');
  }
  if (type === 'unmanaged' && switch_info) {
    throw invalidField(FIELD, 'An unmanaged port cannot have a switch_info, which names a switch to manage.');
  }
  if (type === 'managed' && Object.keys(link).length > 0 && !(port_id && (switch_info || switchId))) {
    throw invalidField(FIELD, 'It needs a port_id, and a switch_info or a switch_id.');
  }
  return typeof switchId === 'string' ? { ...link, switch_id: parseSwitchId(switchId) } : link;
}
