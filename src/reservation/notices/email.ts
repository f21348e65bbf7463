import type { Channel, Message } from './channel.ts';
import type { SmtpSettings } from './settings.ts';
import { wordingOf } from './wording.ts';

export interface Email extends Message {
  /** Has passed `isPlainAddress`. */
  readonly to: string;
}

export function emailChannel(settings: SmtpSettings): Channel<Email> {
  const { from } = settings;
  const [, domain] = from.split('@');
  return async (id, email, signal) => {
    // Loaded with the first email, so that a cloud that sends none pays nothing for the library.
    const { default: MailComposer } = await import('nodemailer/lib/mail-composer');
    const { submit } = await import('./smtp.ts');
    const composer = new MailComposer({
      ...wordingOf(email),
      from: { name: 'Berth', address: from },
      to: email.to,
      messageId: `<${id}@${domain}>`,
      date: new Date(email.time),
      // Keeps out-of-office replies away.
      headers: { 'Auto-Submitted': 'auto-generated' },
    });
    await submit(settings, email.to, await composer.compile().build(), signal);
  };
}
