import { createPublicKey, ECDH, generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';

export const GENERATED_RSA_BITS = 2048;
/** OpenSSH refuses a modulus outside these bounds. */
const MIN_RSA_BITS = 1024;
const MAX_RSA_BITS = 16_384;
const ED25519_KEY_BYTES = 32;
const LENGTH_BYTES = 4;
const UNCOMPRESSED_POINT = 4;
const KEY_LINE = /^(\S+)[ \t]+([A-Za-z0-9+/]+={0,2})(\s|$)/;

/** An SSH key is a run of fields, each after its length (RFC 4251). The first names the algorithm. */
function splitFields(blob: Buffer): Buffer[] | undefined {
  const fields: Buffer[] = [];
  let offset = 0;
  while (offset + LENGTH_BYTES <= blob.length) {
    const start = offset + LENGTH_BYTES;
    offset = start + blob.readUInt32BE(offset);
    fields.push(blob.subarray(start, offset));
  }
  return offset === blob.length ? fields : undefined;
}

function joinFields(fields: readonly Buffer[]): Buffer {
  const parts = fields.flatMap((field) => {
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32BE(field.length);
    return [length, field];
  });
  return Buffer.concat(parts);
}

/** SSH's integers are signed, so a positive one never starts with its top bit set. */
function looksNegative(integer: Buffer): boolean {
  return (integer[0] ?? 0) >= 0x80;
}

function toInteger(field: Buffer | undefined): bigint {
  return field === undefined || looksNegative(field) ? 0n : BigInt(`0x0${field.toString('hex')}`);
}

function isRsaKey(fields: readonly Buffer[]): boolean {
  const exponent = toInteger(fields[0]);
  const modulus = toInteger(fields[1]);
  const bits = modulus.toString(2).length;
  const hasUsableSize = bits >= MIN_RSA_BITS && bits <= MAX_RSA_BITS;
  const hasUsableExponent = exponent >= 3n && exponent < modulus && exponent % 2n === 1n;
  return fields.length === 2 && hasUsableSize && hasUsableExponent;
}

function isEcdsaKey(fields: readonly Buffer[], sshCurve: string, opensslCurve: string): boolean {
  const [curve, point] = fields;
  if (fields.length !== 2 || curve?.toString() !== sshCurve || point?.[0] !== UNCOMPRESSED_POINT)
    return false;
  try {
    // This throws unless the point is on the curve.
    ECDH.convertKey(point, opensslCurve);
    return true;
  } catch {
    return false;
  }
}

function isEd25519Key(fields: readonly Buffer[]): boolean {
  return fields.length === 1 && fields[0]?.length === ED25519_KEY_BYTES;
}

const CHECKS = new Map<string, (fields: readonly Buffer[]) => boolean>([
  ['ssh-rsa', isRsaKey],
  ['ssh-ed25519', isEd25519Key],
  ['ecdsa-sha2-nistp256', (fields) => isEcdsaKey(fields, 'nistp256', 'prime256v1')],
  ['ecdsa-sha2-nistp384', (fields) => isEcdsaKey(fields, 'nistp384', 'secp384r1')],
  ['ecdsa-sha2-nistp521', (fields) => isEcdsaKey(fields, 'nistp521', 'secp521r1')],
  // A hardware token's key has one more field, which names the application.
  ['sk-ssh-ed25519@openssh.com', (fields) => isEd25519Key(fields.slice(0, -1))],
  [
    'sk-ecdsa-sha2-nistp256@openssh.com',
    (fields) => isEcdsaKey(fields.slice(0, -1), 'nistp256', 'prime256v1'),
  ],
]);

/** The bytes of the key that starts `text`, as in `id_rsa.pub`, if it is a sound one. */
export function decodeSshKey(text: string): Buffer | undefined {
  const [, algorithm = '', base64 = ''] = KEY_LINE.exec(text) ?? [];
  const blob = Buffer.from(base64, 'base64');
  if (blob.toString('base64') !== base64) return undefined;
  const [name, ...fields] = splitFields(blob) ?? [];
  const isSound = name?.toString() === algorithm && CHECKS.get(algorithm)?.(fields);
  return isSound ? blob : undefined;
}

function integerField(base64url: string): Buffer {
  const bytes = Buffer.from(base64url, 'base64url');
  return looksNegative(bytes) ? Buffer.concat([Buffer.of(0), bytes]) : bytes;
}

/** RSA, with the private key in PKCS #1, which is what clients of Nova expect. */
export async function generateSshKey(): Promise<{ publicKey: string; privateKey: string }> {
  const { privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: GENERATED_RSA_BITS });
  const { e = '', n = '' } = createPublicKey(privateKey).export({ format: 'jwk' });
  const blob = joinFields([Buffer.from('ssh-rsa'), integerField(e), integerField(n)]);
  return {
    publicKey: `ssh-rsa ${blob.toString('base64')} Generated-by-Berth`,
    privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
  };
}
