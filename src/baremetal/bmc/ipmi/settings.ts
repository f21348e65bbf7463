import { isIP, isIPv6 } from 'node:net';
import type { DriverInfo } from '../bmc.ts';
import { InfoReader, invalidSetting } from '../info-reader.ts';

const PRIVILEGE_LEVELS = ['ADMINISTRATOR', 'OPERATOR', 'USER', 'CALLBACK'] as const;
const HOST_NAME = /^[a-z\d][\w.-]{0,252}$/i;
const LONGEST_USERNAME_BYTES = 16;
const LONGEST_PASSWORD_BYTES = { '1.5': 16, '2.0': 20 };

export const IPMI_PROPERTIES = {
  ipmi_address: 'The IP address or host name of the BMC. Required.',
  ipmi_port: 'Its UDP port. The default is 623. Optional.',
  ipmi_username: 'The default is the null user. Optional.',
  ipmi_password: 'The password of that user. Optional.',
  ipmi_priv_level: `One of ${PRIVILEGE_LEVELS.join(', ')}. The default is the first. Optional.`,
  ipmi_protocol_version: '2.0, the default, or 1.5, which has no encryption and no console. Optional.',
  ipmi_cipher_suite: 'The number of a cipher suite. By default 17 is tried, then 3. Optional.',
  ipmi_disable_boot_timeout:
    'False leaves the BMC to forget a boot device that is not used within 60 seconds. Optional.',
  ipmi_bridging: 'Only "no" is supported. Optional.',
};

export interface IpmiSettings {
  /** Address and port, as messages show them. */
  readonly name: string;
  readonly address: string;
  readonly port: number;
  readonly username: string;
  readonly password: string;
  readonly privilegeLevel: (typeof PRIVILEGE_LEVELS)[number];
  readonly version: '1.5' | '2.0';
  readonly cipherSuite: number | undefined;
  readonly disablesBootTimeout: boolean;
}

export function readIpmiSettings(info: DriverInfo): IpmiSettings {
  const reader = new InfoReader(info, 'ipmi_', IPMI_PROPERTIES);
  const textOfAtMost = (key: keyof typeof IPMI_PROPERTIES, bytes: number): string => {
    const text = reader.text(key) ?? '';
    if (Buffer.byteLength(text) > bytes) throw invalidSetting(key, `is longer than IPMI's ${bytes} bytes`);
    return text;
  };

  const address = reader.required('ipmi_address').replace(/^\[(.*)\]$/, '$1');
  if (!isIP(address) && !HOST_NAME.test(address)) {
    throw invalidSetting('ipmi_address', 'must be an IP address or a host name, with no scheme or port');
  }
  if (reader.text('ipmi_bridging') !== undefined && reader.text('ipmi_bridging') !== 'no') {
    throw invalidSetting('ipmi_bridging', 'must be "no", as Berth does not support bridging');
  }
  const port = reader.wholeNumber('ipmi_port', 1, 65535) ?? 623;
  // JSON and YAML both turn an unquoted 2.0 into 2.
  const version = reader.choice('ipmi_protocol_version', ['1.5', '2.0', '2']) === '1.5' ? '1.5' : '2.0';
  // Suite 0 has no authentication at all.
  const cipherSuite = reader.wholeNumber('ipmi_cipher_suite', 1, 17);
  if (version === '1.5' && cipherSuite !== undefined) {
    throw invalidSetting('ipmi_cipher_suite', 'needs version 2.0 of the protocol');
  }
  return {
    name: `${isIPv6(address) ? `[${address}]` : address}:${port}`,
    address,
    port,
    username: textOfAtMost('ipmi_username', LONGEST_USERNAME_BYTES),
    password: textOfAtMost('ipmi_password', LONGEST_PASSWORD_BYTES[version]),
    privilegeLevel: reader.choice('ipmi_priv_level', PRIVILEGE_LEVELS) ?? 'ADMINISTRATOR',
    version,
    cipherSuite,
    disablesBootTimeout: reader.flag('ipmi_disable_boot_timeout') ?? true,
  };
}
