import { expect, test } from 'vitest';
import { BMC_DRIVERS } from '../../src/baremetal/bmc/index.ts';

const PASSWORD = 'hush-hush';
const USUAL = {
  ipmi: { ipmi_address: '127.0.0.1', ipmi_username: 'admin', ipmi_password: PASSWORD },
  redfish: { redfish_address: '127.0.0.1', redfish_username: 'admin', redfish_password: PASSWORD },
};

const open = (driver, info) => BMC_DRIVERS[driver].open({ ...USUAL[driver], ...info });

test.each([
  ['ipmi', { ipmi_address: '' }, 'ipmi_address in driver_info is missing'],
  ['ipmi', { ipmi_address: '-oops' }, 'an IP address or a host name'],
  ['ipmi', { ipmi_address: '127.0.0.1:623' }, 'no scheme or port'],
  ['ipmi', { ipmi_port: '623 -v' }, 'from 1 to 65535'],
  ['ipmi', { ipmi_username: ['admin'] }, 'must be text'],
  ['ipmi', { ipmi_password: `${PASSWORD}\n` }, 'control characters'],
  ['ipmi', { ipmi_password: PASSWORD.repeat(3) }, "longer than IPMI's 20 bytes"],
  ['ipmi', { ipmi_password: PASSWORD.repeat(2), ipmi_protocol_version: 1.5 }, '16 bytes'],
  ['ipmi', { ipmi_cipher_suite: 0 }, 'from 1 to 17'],
  ['ipmi', { ipmi_cipher_suite: 3, ipmi_protocol_version: '1.5' }, 'needs version 2.0'],
  ['ipmi', { ipmi_priv_level: 'root' }, 'one of ADMINISTRATOR'],
  ['ipmi', { ipmi_disable_boot_timeout: 'maybe' }, 'true or false'],
  ['ipmi', { ipmi_bridging: 'single' }, 'does not support bridging'],
  ['ipmi', { ipmi_target_channel: 0, ipmi_pasword: PASSWORD }, 'support ipmi_target_channel, ipmi_pasword'],
  ['redfish', { redfish_address: 'http://127.0.0.1' }, 'must use https'],
  ['redfish', { redfish_address: `https://admin:${PASSWORD}@127.0.0.1` }, 'may not hold a user'],
  ['redfish', { redfish_address: 'two words' }, 'must be a URL or a host'],
  ['redfish', { redfish_system_id: '1' }, 'must be a path'],
  ['redfish', { redfish_system_id: '//127.0.0.2/redfish/v1/Systems/1' }, 'must be a path'],
  ['redfish', { redfish_username: null }, 'redfish_username in driver_info is missing'],
  ['redfish', { redfish_verify_ca: 'flase' }, 'true, false or an absolute path'],
  ['redfish', { redfish_auth_type: 'digest' }, 'one of auto, basic, session'],
  ['redfish', { redfish_tls_ciphers: 'ALL' }, 'does not support redfish_tls_ciphers'],
  ['redfish', { ipmi_username: 'admin' }, 'ipmi_address in driver_info is missing'],
])('%s refuses %j', (driver, info, words) => {
  expect(() => open(driver, info)).toThrow(words);
  const withoutPassword = { status: 400, message: expect.not.stringContaining(PASSWORD) };
  expect(() => open(driver, info)).toThrow(expect.objectContaining(withoutPassword));
});

test.each([
  ['ipmi', { ipmi_address: '[::1]', ipmi_port: '6230', ipmi_priv_level: 'operator' }, true],
  ['ipmi', { ipmi_protocol_version: 2, ipmi_bridging: 'no', deploy_kernel: '/vmlinuz' }, true],
  ['ipmi', { ipmi_protocol_version: '1.5' }, false],
  ['redfish', { redfish_address: 'https://[::1]:8443/' }, false],
  ['redfish', USUAL.ipmi, true],
])('%s takes %j, and has a console: %s', (driver, info, hasConsole) => {
  expect('openConsole' in open(driver, info)).toBe(hasConsole);
});
