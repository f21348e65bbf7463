import { createHash, X509Certificate } from 'node:crypto';
import { type ApiError, badRequest } from '../../platform/index.ts';
import type { PublicKey } from '../../protocol/index.ts';
import { decodeSshKey } from './ssh-keys.ts';

const PRIVATE_KEY = /-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----/;

function invalidKey(reason: string): ApiError {
  return badRequest(`Keypair data is invalid: public_key ${reason}.`);
}

function sshFingerprint(text: string): string {
  const blob = decodeSshKey(text);
  if (!blob) throw invalidKey('is not an OpenSSH public key of type RSA, ECDSA or Ed25519');
  const digest = createHash('md5').update(blob).digest('hex');
  return digest.replace(/..(?!$)/g, '$&:');
}

function x509Fingerprint(pem: string): string {
  try {
    return new X509Certificate(pem).fingerprint.toLowerCase();
  } catch {
    throw invalidKey('is not an X.509 certificate in PEM');
  }
}

/** As Nova's: the MD5 of an SSH key, or the SHA-1 of a certificate. Refuses what is neither. */
export function fingerprintOf({ type, data }: PublicKey): string {
  // A PEM file often holds both halves, and this text is copied into guests.
  if (PRIVATE_KEY.test(data)) throw invalidKey('contains a private key');
  return type === 'ssh' ? sshFingerprint(data) : x509Fingerprint(data);
}
