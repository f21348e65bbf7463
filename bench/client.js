import http from 'node:http';
import https from 'node:https';
import { check } from './tasks.js';

export class TimedOut extends Error {}

/** A client on kept-alive connections. */
export class Client {
  constructor(url, { token, timeout, version = 'placement 1.39' }) {
    this.url = url.replace(/\/$/, '');
    this.transport = url.startsWith('https:') ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, timeout: 2000 });
    this.headers = {
      'x-auth-token': token,
      accept: 'application/json',
      'openstack-api-version': version,
    };
    this.timeoutMs = timeout * 1000;
  }

  /** Times the exchange up to the last byte of the answer. Parsing is left to the caller. */
  send(method, path, body) {
    const headers = body ? { ...this.headers, 'content-type': 'application/json' } : this.headers;
    const start = performance.now();
    let timer;
    return new Promise((resolve, reject) => {
      const request = this.transport.request(this.url + path, { method, headers, agent: this.agent });
      request.on('response', (response) => {
        const chunks = [];
        response.on('data', (chunk) => chunks.push(chunk));
        response.on('error', reject);
        response.on('end', () => {
          resolve({
            status: response.statusCode,
            ms: performance.now() - start,
            body: Buffer.concat(chunks),
          });
        });
      });
      timer = setTimeout(() => {
        reject(new TimedOut(`timed out after ${this.timeoutMs / 1000} s`));
        request.destroy();
      }, this.timeoutMs);
      request.on('error', reject).end(body && JSON.stringify(body));
    }).finally(() => clearTimeout(timer));
  }

  async expectSuccess(method, path, body) {
    const reply = await this.send(method, path, body);
    const request = `${method} ${path.split('?')[0]}`;
    check(reply.status < 300, `${request}: ${reply.status} ${reply.body.subarray(0, 200)}`);
    return reply;
  }

  async json(method, path, body) {
    const reply = await this.expectSuccess(method, path, body);
    return reply.body.length ? JSON.parse(reply.body) : undefined;
  }

  close() {
    this.agent.destroy();
  }
}
