import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';

const SENDER = 'berth@cloud.example';

function decode(text, encoding) {
  if (/^b/i.test(encoding)) return Buffer.from(text, 'base64');
  if (!/^q/i.test(encoding)) return Buffer.from(text, 'latin1');
  const byteOf = (_, hex) => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(text.replaceAll('=\n', '').replace(/=([\dA-F]{2})/g, byteOf), 'latin1');
}

function decodeHeader(value) {
  const wordOf = (_, encoding, word) => decode(word.replaceAll('_', ' '), encoding).toString();
  return value.replace(/\?= +=\?/g, '?==?').replace(/=\?utf-8\?([bq])\?(.*?)\?=/gi, wordOf);
}

/** The headers by their names in lower case, and the text, as a mail program would show them. */
function readMessage(lines) {
  const blank = lines.indexOf('');
  const head = lines.slice(0, blank).join('\n');
  const headers = {};
  for (const line of head.replace(/\n(?=[ \t])/g, '').split('\n')) {
    const [, name, value] = /^([^:]+): *(.*)$/.exec(line);
    headers[name.toLowerCase()] = decodeHeader(value);
  }
  const text = decode(lines.slice(blank + 1).join('\n'), headers['content-transfer-encoding']);
  return { headers, subject: headers.subject, text: text.toString().replaceAll('\r\n', '\n') };
}

/** The server's side of one connection. */
class Session {
  #mailbox;
  #socket;
  #unread = '';
  #user;
  #envelope;
  /** The lines of a message, while one is arriving. */
  #lines;

  constructor(mailbox, socket) {
    this.#mailbox = mailbox;
    this.#listenTo(socket);
    this.#answer('greeting', () => this.#say('220 mailbox ESMTP'));
  }

  #listenTo(socket) {
    this.#socket = socket;
    socket.on('error', () => socket.destroy());
    socket.on('data', (chunk) => {
      const lines = (this.#unread + chunk.toString('latin1')).split('\r\n');
      this.#unread = lines.pop();
      for (const line of lines) this.#read(line);
    });
  }

  #say(...lines) {
    this.#socket.write(`${lines.join('\r\n')}\r\n`);
  }

  #answer(stage, asUsual) {
    const fault = this.#mailbox.faults.get(stage);
    if (fault === undefined) asUsual();
    else if (fault === 'hang-up') this.#socket.destroy();
    else if (fault !== 'silence') this.#say(fault);
  }

  #read(line) {
    if (!this.#lines) {
      const [verb] = line.toUpperCase().split(' ');
      this.#mailbox.commands.push(verb);
      this.#answer(verb, () => this.#obey(verb, line));
    } else if (line === '.') this.#endMessage();
    else this.#lines.push(line.replace(/^\./, ''));
  }

  #obey(verb, line) {
    const { login, startTls } = this.#mailbox;
    const address = /<(.*)>/.exec(line)?.[1];
    if (verb === 'EHLO') {
      const offers = startTls && !this.#socket.encrypted ? ['250-STARTTLS'] : [];
      this.#say('250-mailbox', ...offers, '250 AUTH PLAIN');
    } else if (verb === 'STARTTLS' && startTls) {
      this.#say('220 Go on');
      this.#socket.removeAllListeners('data');
      this.#listenTo(new tls.TLSSocket(this.#socket, { isServer: true, ...startTls }));
    } else if (verb === 'AUTH') {
      const [, user, password] = Buffer.from(line.split(' ')[2], 'base64').toString().split('\0');
      this.#user = user === login?.user && password === login?.password ? user : undefined;
      this.#say(this.#user ? '235 Welcome' : '535 5.7.8 Wrong login');
    } else if (verb === 'MAIL') {
      this.#envelope = { from: address, to: [] };
      this.#say(login && !this.#user ? '530 5.7.0 Log in first' : '250 OK');
    } else if (verb === 'RCPT') {
      this.#envelope.to.push(address);
      this.#say('250 OK');
    } else if (verb === 'DATA') {
      this.#lines = [];
      this.#say('354 Go on');
    } else if (verb === 'QUIT') this.#socket.end('221 Bye\r\n');
    else this.#say('502 5.5.1 Unknown command');
  }

  #endMessage() {
    const secure = this.#socket.encrypted === true;
    const message = { ...this.#envelope, ...readMessage(this.#lines), user: this.#user, secure };
    this.#lines = undefined;
    this.#mailbox.offered.push(message);
    this.#answer('message', () => {
      this.#mailbox.messages.push(message);
      this.#say('250 Kept');
    });
  }
}

/**
 * A mail server on loopback, until the test ends. A `tls` of 'starttls' or 'implicit' needs a `certificate`.
 * `messages` has what it took, `offered` also what it then refused, and `commands` the verbs that it heard.
 */
export async function startMailbox({ tls: mode = 'none', certificate, login } = {}) {
  const records = { messages: [], offered: [], commands: [] };
  const faults = new Map();
  const mailbox = { ...records, faults, login, startTls: mode === 'starttls' ? certificate : undefined };
  const accept = (socket) => new Session(mailbox, socket);
  const server = mode === 'implicit' ? tls.createServer(certificate, accept) : net.createServer(accept);
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });

  const { port } = server.address();
  const who = login ? `${encodeURIComponent(login.user)}:${encodeURIComponent(login.password)}@` : '';
  const place = `${who}127.0.0.1:${port}`;
  return {
    ...records,
    url: mode === 'implicit' ? `smtps://${place}` : `smtp://${place}?tls=${mode}`,
    /** The `smtp` of Berth's notice settings. */
    settings: { host: '127.0.0.1', port, tls: mode, login, from: SENDER, ca: certificate?.cert },
    /**
     * Meets a stage with a reply such as '451 Later', with 'silence' or with 'hang-up', until `recover`.
     * A stage is 'greeting', a verb such as 'RCPT', or 'message' for the end of the text.
     */
    fail: (stage, how) => faults.set(stage, how),
    recover: () => faults.clear(),
  };
}
