import { BmcRefusal } from '../bmc.ts';
import { quote } from '../quote.ts';
import type { IpmiSettings } from './settings.ts';

// ipmitool ends with status 1 whatever went wrong, so its words are all that there is to go by.
const NO_SESSION = /Unable to establish/;
const UNKNOWN_HOST = /Address lookup for .* failed/;
const SILENT = /Get Auth Capabilities (error|command failed)|Could not open socket/;
const BAD_LOGIN =
  /RAKP \d (HMAC is invalid|message indicates)|Invalid user name|Activate Session (error|command)/;
const BAD_LEVEL = /Set Session Privilege Level to \w+ failed: /;
const BAD_SUITE = /Error in open session response|Unsupported cipher suite/;
const BUSY = /insufficient resources|Node busy|Timeout|Out of space|initialization in progress|No .*slot/i;
/** The BMC's completion code follows in words. */
const ANSWERED = /failed: |rsp=0x|^Info: |^Error (de-)?activating/;

/** Whether no command was sent, and another cipher suite might get further. */
export function mayBeWrongSuite(stderr: string): boolean {
  const otherCauses = [UNKNOWN_HOST, SILENT, BAD_LOGIN, BAD_LEVEL];
  return NO_SESSION.test(stderr) && !otherCauses.some((cause) => cause.test(stderr));
}

function sessionFailure(stderr: string): Error {
  if (UNKNOWN_HOST.test(stderr)) return new Error('The BMC has a name that cannot be resolved.');
  if (SILENT.test(stderr)) return new Error('The BMC did not answer.');
  if (BUSY.test(stderr)) return new Error('The BMC is busy, and has no session to spare.');
  if (BAD_LEVEL.test(stderr) || /unauthorized role/i.test(stderr)) {
    return new BmcRefusal('The BMC refused the user this privilege level. Set ipmi_priv_level.');
  }
  if (BAD_LOGIN.test(stderr)) return new BmcRefusal('The BMC refused the user name or password.');
  if (BAD_SUITE.test(stderr))
    return new BmcRefusal('The BMC refused the cipher suite. Set ipmi_cipher_suite.');
  return new Error('The BMC did not answer the login.');
}

/** Explains a run of `ipmitool -v` that failed. It names no address, as tenants read it too. */
export function failureOf({ password }: IpmiSettings, stderr: string): Error {
  if (NO_SESSION.test(stderr)) return sessionFailure(stderr);
  // Earlier lines are about probes that most BMCs turn down.
  const lastLine = stderr.trim().split('\n').at(-1) ?? '';
  const words = quote(lastLine, password);
  if (ANSWERED.test(lastLine) && !BUSY.test(lastLine)) return new BmcRefusal(`The BMC refused: ${words}.`);
  return new Error(`The BMC did not carry out the command: ${words || 'ipmitool gave no reason'}.`);
}
