import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import SMTPConnection from 'nodemailer/lib/smtp-connection';
import { Refusal } from './channel.ts';
import type { SmtpSettings } from './settings.ts';

/** A 5xx to one of these is about the message. One to a login or to STARTTLS is an operator's to mend. */
const MESSAGE_COMMANDS = ['MAIL FROM', 'RCPT TO', 'DATA'];
const LOOPBACK = /^(::1$|(::ffff:)?127\.)/;

function refusalOf(error: SMTPConnection.SMTPError): Refusal {
  const { command = '', response = '', responseCode = 0 } = error;
  const [codes] = /^\d{3}(?:[ -]\d\.\d{1,3}\.\d{1,3})?/.exec(response) ?? [];
  if (codes === undefined) {
    return new Refusal(`The connection failed: ${error.originalCode ?? error.code}.`, false);
  }
  const permanent = responseCode >= 500 && MESSAGE_COMMANDS.includes(command);
  return new Refusal(`The mail server answered ${codes} to ${command}.`, permanent);
}

/** The library's own transport cannot be aborted, so this drives one of its connections. */
function converse(socket: Socket, settings: SmtpSettings, to: string, content: Buffer): Promise<void> {
  const { host, port, tls, ca, login, from } = settings;
  const session = new SMTPConnection({
    connection: socket,
    host,
    port,
    secure: tls === 'implicit',
    requireTLS: tls === 'starttls',
    ignoreTLS: tls === 'none',
    tls: { ca, rejectUnauthorized: true },
  });
  const sent = new Promise<void>((resolve, reject) => {
    const fail = (error: SMTPConnection.SMTPError): void => reject(refusalOf(error));
    const then = (next: () => void) => (error?: SMTPConnection.SMTPError | null) => {
      if (error) fail(error);
      else next();
    };
    const quit = (): void => {
      session.quit();
      resolve();
    };
    const send = (): void => session.send({ from, to: [to] }, content, then(quit));
    const logIn = (): void => session.login({ user: login?.user, pass: login?.password }, then(send));
    session.on('error', fail);
    // The library may still have a last answer to report, which says more than this.
    socket.once('close', () => setImmediate(reject, new Refusal('The mail server hung up.', false)));
    session.connect(then(login ? logIn : send));
  });
  return sent.finally(() => session.close());
}

/** Hands one message for one recipient to the mail server, on a connection of its own. */
export async function submit(
  settings: SmtpSettings,
  to: string,
  content: Buffer,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  const socket = connect({ host: settings.host, port: settings.port, signal });
  try {
    await once(socket, 'connect');
    // The settings were checked by the host's name. This is where that name led.
    if (settings.login && settings.tls === 'none' && !LOOPBACK.test(socket.remoteAddress ?? '')) {
      throw new Refusal('A login goes without TLS only to a loopback address.', false);
    }
    await converse(socket, settings, to, content);
  } finally {
    socket.destroy();
  }
}
