import { generateKeyPair, randomBytes, sign, X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { GENERATED_RSA_BITS } from './ssh-keys.ts';

const VALID_MS = 3650 * 24 * 3_600_000;

const TAG = {
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  null: 0x05,
  objectId: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  context0: 0xa0,
  context3: 0xa3,
} as const;

/** One DER value, of less than 64 KiB. Node.js reads certificates, but cannot write one. */
function der(tag: keyof typeof TAG, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const longForm = size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([TAG[tag], ...(size < 0x80 ? [size] : longForm)]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der('sequence', ...parts);
const text = (value: string): Buffer => der('utf8String', Buffer.from(value));
const objectId = (hex: string): Buffer => der('objectId', Buffer.from(hex, 'hex'));

const COMMON_NAME = objectId('550403');
const ALTERNATIVE_NAME = objectId('551d11');
const EXTENDED_KEY_USAGE = objectId('551d25');
const CLIENT_AUTHENTICATION = objectId('2b06010505070302');
const USER_PRINCIPAL_NAME = objectId('2b060104018237140203');
const SHA256_WITH_RSA = sequence(objectId('2a864886f70d01010b'), der('null'));
const VERSION_3 = der('context0', der('integer', Buffer.from([2])));

/** RFC 5280 wants years of two digits until 2049. */
function time(instant: number): Buffer {
  const digits = `${new Date(instant).toISOString().slice(0, 19).replace(/\D/g, '')}Z`;
  return digits < '2050'
    ? der('utcTime', Buffer.from(digits.slice(2)))
    : der('generalizedTime', Buffer.from(digits));
}

/** A self-signed client certificate for `userId@localhost`, which is how WinRM finds the account. */
export async function generateCertificate(
  userId: string,
  now: number,
): Promise<{ publicKey: string; privateKey: string }> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: GENERATED_RSA_BITS,
  });
  // The first byte keeps it positive, and in its shortest form.
  const serialNumber = der('integer', Buffer.from([1]), randomBytes(15));
  const name = sequence(der('set', sequence(COMMON_NAME, text(userId))));
  const principal = der('context0', USER_PRINCIPAL_NAME, der('context0', text(`${userId}@localhost`)));
  const extensions = sequence(
    sequence(EXTENDED_KEY_USAGE, der('octetString', sequence(CLIENT_AUTHENTICATION))),
    sequence(ALTERNATIVE_NAME, der('octetString', sequence(principal))),
  );
  const content = sequence(
    VERSION_3,
    serialNumber,
    SHA256_WITH_RSA,
    name,
    sequence(time(now), time(now + VALID_MS)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der('context3', extensions),
  );
  const signature = der('bitString', Buffer.from([0]), sign('sha256', content, privateKey));
  return {
    publicKey: new X509Certificate(sequence(content, SHA256_WITH_RSA, signature)).toString(),
    privateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
