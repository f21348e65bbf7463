// TCP between the kernel's processes. No real socket is opened.
import http from 'node:http';
import net from 'node:net';
import { Duplex } from 'node:stream';
import { inProcesses } from './kernel.js';

export const USUAL_SLOWEST_MS = 2;

const ADDRESS = '127.0.0.1';
const END = Symbol('end');
const RESET = Symbol('reset');

const listeners = new Map();
const ports = new WeakMap();

const failure = (code) => Object.assign(new Error(code), { code });

/** What joins a machine to the control plane. While it is cut, bytes wait, as TCP would send them again. */
export class Cable {
  isCut = false;
  slowestMs = USUAL_SLOWEST_MS;
  /** Both ends of each connection over it. */
  sockets = new Set();

  constructor(random) {
    this.random = random;
  }

  mend() {
    this.isCut = false;
    for (const socket of this.sockets) socket.expectMore();
  }

  /** As a firewall that forgets its connections. What was on its way is lost. */
  reset() {
    for (const socket of this.sockets) socket.breakOff();
  }
}

class Socket extends Duplex {
  remoteAddress = ADDRESS;
  localAddress = ADDRESS;
  /** The other end. */
  peer;
  #process;
  #inbox = [];
  #isExpecting = false;
  #isDeaf = false;
  #idleMs = 0;
  #cancelIdleTimer;

  constructor(process, cable, allowHalfOpen) {
    super({ allowHalfOpen });
    this.#process = process;
    this.cable = cable;
    cable.sockets.add(this);
    process.resources.add(this);
  }

  /** Its process has died, perhaps before the last of what it wrote had left. */
  release() {
    // An HTTP parser or agent would keep all of the dead process in memory.
    this.parser?.close();
    this.emit('agentRemove');
    this.cable.sockets.delete(this);
    if (this.cable.random.chance(0.5)) this.peer?.breakOff();
    else this.peer?.receive(RESET);
  }

  breakOff() {
    this.#inbox = [];
    this.receive(RESET);
  }

  /** Nothing more arrives at either end, and neither is told. */
  fallSilent() {
    for (const end of [this, this.peer]) end.#isDeaf = true;
  }

  /** Bytes, `END`, `RESET`, or a function to call in their place. */
  receive(item) {
    if (this.#isDeaf) return;
    this.#inbox.push(item);
    this.expectMore();
  }

  expectMore() {
    if (this.#isExpecting || this.#inbox.length === 0) return;
    this.#isExpecting = true;
    const { random, slowestMs } = this.cable;
    this.#process.after(random.integer(0, slowestMs), () => {
      this.#isExpecting = false;
      if (this.cable.isCut) return;
      // Bytes may arrive together or apart. Whatever else happens has a task to itself.
      const boundary = this.#inbox.findIndex((item) => !Buffer.isBuffer(item));
      const most = boundary < 0 ? this.#inbox.length : Math.max(1, boundary);
      const items = this.#inbox.splice(0, random.integer(1, most));
      this.expectMore();
      for (const item of items) this.#take(item);
    });
  }

  #take(item) {
    this.#restartIdleTimer();
    if (typeof item === 'function') item();
    else if (item === RESET) this.destroy(this.readableEnded ? undefined : failure('ECONNRESET'));
    else if (item === END) this.push(null);
    else if (this.destroyed) this.peer.receive(RESET);
    else this.push(item);
  }

  #restartIdleTimer() {
    this.#cancelIdleTimer?.();
    const isWatched = this.#idleMs > 0 && !this.destroyed;
    this.#cancelIdleTimer = isWatched
      ? this.#process.after(this.#idleMs, () => this.emit('timeout'))
      : undefined;
  }

  setTimeout(idleMs, callback) {
    this.#idleMs = idleMs;
    if (callback) this.once('timeout', callback);
    this.#restartIdleTimer();
    return this;
  }

  setNoDelay() {}

  setKeepAlive() {}

  _read() {}

  _write(chunk, _encoding, done) {
    this.#restartIdleTimer();
    if (chunk.length > 0) this.peer?.receive(Buffer.from(chunk));
    done();
  }

  _writev(chunks, done) {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), 'buffer', done);
  }

  _final(done) {
    this.peer?.receive(END);
    done();
  }

  _destroy(error, done) {
    this.#cancelIdleTimer?.();
    this.#process.resources.delete(this);
    this.cable.sockets.delete(this);
    if (!this.writableFinished) this.peer?.receive(END);
    done(error);
  }
}

function connect(process, { port, timeout = 0 }) {
  const near = new Socket(process, process.cable, false).setTimeout(timeout);
  const listener = listeners.get(Number(port));
  if (!listener) {
    near.receive(() => near.destroy(failure('ECONNREFUSED')));
    return near;
  }
  const far = new Socket(listener.process, process.cable, true);
  near.peer = far;
  far.peer = near;
  // The first bytes bring the connection with them, and an error before that has nobody to tell.
  far.on('error', () => undefined).receive(() => listener.server.emit('connection', far));
  return near;
}

function listen(process, options, ...rest) {
  const port = options.port ?? options;
  const listener = { process, server: this, release: () => listeners.delete(port) };
  listeners.set(port, listener);
  ports.set(this, port);
  process.resources.add(listener);
  // It would end slow requests by a real timer.
  const tracker = this.listeners('listening').find(({ name }) => name === 'setupConnectionsTracking');
  if (tracker) this.off('listening', tracker);
  const callback = rest.find((arg) => typeof arg === 'function');
  if (callback) this.once('listening', callback);
  process.after(0, () => this.emit('listening'));
  return this;
}

function address() {
  return ports.has(this) ? { address: ADDRESS, family: 'IPv4', port: ports.get(this) } : null;
}

function close(process, whenClosed) {
  listeners.delete(ports.get(this));
  if (whenClosed) this.once('close', whenClosed);
  process.after(0, () => this.emit('close'));
  return this;
}

export function simulateNetwork() {
  const server = net.Server.prototype;
  server.listen = inProcesses(server.listen, listen);
  server.address = inProcesses(server.address, address);
  server.close = inProcesses(server.close, close);
  net.connect = inProcesses(net.connect, connect);
  net.createConnection = net.connect;
  http.Agent.prototype.createConnection = net.connect;
  // A connection that was kept could pass from one process to another.
  http.globalAgent = new http.Agent({ keepAlive: false });
}
