import type { ComputeSettings } from '../compute/index.ts';
import { oneOf, type Settings } from './settings.ts';

export const COMPUTE_SETTINGS = {
  scheduling: {
    placeholder: 'POLICY',
    help: 'spread servers over the emptiest hosts, or pack them onto the fullest (default: spread)',
    parse: oneOf(['spread', 'pack']),
  },
};

export function computeSettings(settings: Settings<typeof COMPUTE_SETTINGS>): ComputeSettings {
  return { scheduling: settings.scheduling };
}
