import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { badRequest } from '../../platform/index.ts';
import type { Json, Node } from './node.ts';

export const MASK = '******';
const SECRET_KEY = /pass(word|wd|phrase|$)|pwd|secret|token|kg_key/i;
const URL_WITH_LOGIN = /^(\w+:\/\/)?[^/@\s]*:[^/@\s]*@/;
const KEY_FILE = 'bmc.key';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key);
}

function hidesSecret(value: unknown): boolean {
  if (typeof value === 'string') return URL_WITH_LOGIN.test(value);
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, inner]) => isSecretKey(key) || hidesSecret(inner));
}

/** Only the value of a secret key at the top is encrypted. */
function refuseIfExposing(key: string, value: unknown): void {
  if (isSecretKey(key)) return;
  if (hidesSecret(value) || (key.endsWith('_address') && JSON.stringify(value)?.includes('@'))) {
    throw badRequest(`driver_info.${key} has a login in it. Give the password under a key of its own.`);
  }
}

/** Encrypts under a key in the data directory, so that the database alone gives nothing away. */
export class Secrets {
  readonly #file: string;
  #key: Buffer | undefined;

  constructor(dataDir: string) {
    this.#file = path.join(dataDir, KEY_FILE);
  }

  /** The result opens only for the same node. */
  seal(nodeId: string, text: string): string {
    if (!this.#key && !existsSync(this.#file)) {
      writeFileSync(`${this.#file}.draft`, randomBytes(32).toString('hex'), { mode: 0o600, flush: true });
      renameSync(`${this.#file}.draft`, this.#file);
    }
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#readKey(), nonce).setAAD(Buffer.from(nodeId));
    const bytes = Buffer.concat([cipher.update(text, 'utf8'), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), bytes]).toString('base64');
  }

  open(nodeId: string, sealed: string): string {
    try {
      const bytes = Buffer.from(sealed, 'base64');
      const decipher = createDecipheriv(CIPHER, this.#readKey(), bytes.subarray(0, NONCE_BYTES));
      decipher.setAAD(Buffer.from(nodeId));
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const text = decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([text, decipher.final()]).toString();
    } catch {
      throw badRequest(
        `The node's password cannot be decrypted: ${KEY_FILE} in the data directory is missing or another. ` +
          'Restore that file, or set the password again.',
      );
    }
  }

  /** Splits `driver_info` into what may be shown and what may not. A mask stands for the stored value. */
  conceal(node: Pick<Node, 'id' | 'secrets'>, info: Json): Pick<Node, 'driver_info' | 'secrets'> {
    for (const [key, value] of Object.entries(info)) refuseIfExposing(key, value);
    const stored: Record<string, string> = JSON.parse(node.secrets ?? '{}');
    const shown: Record<string, unknown> = { ...info };
    const secrets: Record<string, string> = {};
    for (const key of Object.keys(info).filter(isSecretKey)) {
      const kept = info[key] === MASK ? stored[key] : undefined;
      if (info[key] === MASK && kept === undefined) {
        throw badRequest(`driver_info.${key} is the mask ${MASK}, and not the real value.`);
      }
      secrets[key] = kept ?? this.seal(node.id, JSON.stringify(info[key]));
      shown[key] = MASK;
    }
    return { driver_info: shown, secrets: Object.keys(secrets).length > 0 ? JSON.stringify(secrets) : null };
  }

  reveal(node: Pick<Node, 'id' | 'driver_info' | 'secrets'>): Json {
    const info: Record<string, unknown> = { ...node.driver_info };
    for (const [key, sealed] of Object.entries<string>(JSON.parse(node.secrets ?? '{}'))) {
      info[key] = JSON.parse(this.open(node.id, sealed));
    }
    return info;
  }

  #readKey(): Buffer {
    this.#key ??= Buffer.from(readFileSync(this.#file, 'utf8').trim(), 'hex');
    return this.#key;
  }
}
