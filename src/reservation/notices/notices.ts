import type { Platform, Reader, Transaction } from '../../platform/index.ts';
import type { Notice } from './notice.ts';
import type { NoticeSettings } from './settings.ts';

export type EmailOf = (reader: Reader, userId: string) => Promise<string | undefined>;

export class Notices {
  constructor(_platform: Platform, _settings: NoticeSettings, _emailOf: EmailOf) {}

  async send(_tx: Transaction, _notice: Notice): Promise<void> {}
}
