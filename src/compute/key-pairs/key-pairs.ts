import { policy } from '../../identity/index.ts';
import {
  authorize,
  badRequest,
  type Caller,
  conflict,
  limiter,
  notFound,
  type Page,
  type Platform,
  projectOf,
  type Reader,
} from '../../platform/index.ts';
import type { PublicKey } from '../../protocol/index.ts';
import { checkKeyPairQuota } from '../quotas/index.ts';
import { generateCertificate } from './certificates.ts';
import { fingerprintOf } from './fingerprints.ts';
import { generateSshKey } from './ssh-keys.ts';
import * as store from './store.ts';

interface GeneratedKeyPair {
  readonly keyPair: store.KeyPair;
  /** Goes to the caller once, and is kept nowhere. */
  readonly privateKey: string;
}

export async function findPublicKey(
  reader: Reader,
  userId: string,
  name: string,
): Promise<PublicKey | undefined> {
  const keyPair = await store.findKeyPair(reader, userId, name);
  return keyPair && { name, type: keyPair.type, data: keyPair.public_key };
}

export async function requirePublicKey(reader: Reader, userId: string, name: string): Promise<PublicKey> {
  const key = await findPublicKey(reader, userId, name);
  if (!key) throw badRequest(`Invalid key_name provided. The user has no key pair named '${name}'.`);
  return key;
}

async function requireKeyPair(reader: Reader, userId: string, name: string): Promise<store.KeyPair> {
  const keyPair = await store.findKeyPair(reader, userId, name);
  if (!keyPair) throw notFound(`Keypair ${name} not found for user ${userId}`);
  return keyPair;
}

async function checkRoomFor(reader: Reader, caller: Caller, userId: string, name: string): Promise<void> {
  await checkKeyPairQuota(reader, projectOf(caller), (await store.countKeyPairs(reader, userId)) + 1, userId);
  if (await store.findKeyPair(reader, userId, name)) throw conflict(`Key pair '${name}' already exists.`);
}

const inTurn = limiter(1, 100, 'Too many keys are being generated. Try again.');

/** A key pair belongs to a user, in every project. */
export class KeyPairs {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  list(caller: Caller, userId: string, paging: store.Paging | undefined): Promise<Page<store.KeyPair>> {
    authorize(caller, policy.keyPair.read, { userId });
    return this.#platform.db.read((reader) => store.selectKeyPairs(reader, userId, paging));
  }

  get(caller: Caller, userId: string, name: string): Promise<store.KeyPair> {
    authorize(caller, policy.keyPair.read, { userId });
    return this.#platform.db.read((reader) => requireKeyPair(reader, userId, name));
  }

  /** The user's key pairs count against the quota of the caller's project. */
  import(caller: Caller, userId: string, key: PublicKey): Promise<store.KeyPair> {
    authorize(caller, policy.keyPair.write, { userId });
    const fingerprint = fingerprintOf(key);
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      await tx.lock('keypair', userId);
      await checkRoomFor(tx, caller, userId, key.name);
      return store.insertKeyPair(tx, {
        user_id: userId,
        name: key.name,
        type: key.type,
        public_key: key.data,
        fingerprint,
        created_at: clock.now(),
      });
    });
  }

  async generate(caller: Caller, userId: string, wanted: Omit<PublicKey, 'data'>): Promise<GeneratedKeyPair> {
    authorize(caller, policy.keyPair.write, { userId });
    // Checked here too, so that no key is generated only to be refused.
    await this.#platform.db.read((reader) => checkRoomFor(reader, caller, userId, wanted.name));
    const { publicKey, privateKey } = await inTurn(() =>
      wanted.type === 'x509' ? generateCertificate(userId, this.#platform.clock.now()) : generateSshKey(),
    );
    return { keyPair: await this.import(caller, userId, { ...wanted, data: publicKey }), privateKey };
  }

  delete(caller: Caller, userId: string, name: string): Promise<void> {
    authorize(caller, policy.keyPair.write, { userId });
    return this.#platform.db.write(async (tx) => {
      await tx.lock('keypair', userId);
      const { id } = await requireKeyPair(tx, userId, name);
      await store.removeKeyPair(tx, id);
    });
  }
}
