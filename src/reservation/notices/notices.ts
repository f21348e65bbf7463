import { randomUUID } from 'node:crypto';
import type { Platform, Reader, Transaction } from '../../platform/index.ts';
import { isPlainAddress } from './address.ts';
import type { Message } from './channel.ts';
import { deliveryWorkflow, firstTry } from './delivery.ts';
import { type Email, emailChannel } from './email.ts';
import type { Notice } from './notice.ts';
import type { NoticeSettings } from './settings.ts';
import { webhookChannel } from './webhook.ts';

const EMAIL = 'notice.email';
const WEBHOOK = 'notice.webhook';

export type EmailOf = (reader: Reader, userId: string) => Promise<string | undefined>;

/** Tells people and programs what happens to leases. */
export class Notices {
  readonly #platform: Platform;
  readonly #settings: NoticeSettings;
  readonly #emailOf: EmailOf;

  constructor(platform: Platform, settings: NoticeSettings, emailOf: EmailOf) {
    this.#platform = platform;
    this.#settings = settings;
    this.#emailOf = emailOf;
    const { operations, clock } = platform;
    const { smtp, webhook } = settings;
    operations.register(deliveryWorkflow(platform, EMAIL, smtp && emailChannel(smtp)));
    operations.register(deliveryWorkflow(platform, WEBHOOK, webhook && webhookChannel(webhook, clock)));
  }

  /** Stores one operation for each channel, in the caller's transaction. Delivery begins after the commit. */
  async send(tx: Transaction, { kind, lease }: Notice): Promise<void> {
    // The caller's lease may have more fields, which should not be stored.
    const { id, name, projectId, userId, start, end, reasons } = lease;
    const time = this.#platform.clock.now();
    const message: Message = { kind, time, lease: { id, name, projectId, userId, start, end, reasons } };
    if (this.#settings.webhook) await this.#enqueue(tx, WEBHOOK, message);
    if (!this.#settings.smtp) return;

    const to = (await this.#emailOf(tx, userId))?.trim();
    if (to !== undefined && isPlainAddress(to)) {
      await this.#enqueue(tx, EMAIL, { ...message, to });
    } else {
      const about = { lease: id, user: userId };
      tx.afterCommit(() => this.#platform.log.info(about, 'No email is sent: the user has no valid address'));
    }
  }

  #enqueue(tx: Transaction, kind: string, message: Message | Email): Promise<void> {
    return this.#platform.operations.enqueue(tx, kind, randomUUID(), firstTry(message));
  }
}
