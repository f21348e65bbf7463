import http from 'node:http';
import https from 'node:https';

/** `fetch` would add a sixth to the time of a test that makes many requests. */
function exchange(url, options, payload) {
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https:') ? https : http).request(url, options, (response) => {
      const chunks = [];
      response.on('data', (chunk) => chunks.push(chunk));
      response.on('end', () => resolve({ response, bytes: Buffer.concat(chunks) }));
      response.on('error', reject);
    });
    request.on('error', reject).end(payload);
  });
}

/** An HTTP client whose replies are `{ status, headers, body }`, with JSON parsed. */
export class Client {
  constructor(baseUrl, headers = {}) {
    this.baseUrl = baseUrl;
    this.headers = headers;
  }

  /** The same client with more headers, below a longer prefix. */
  with(headers, prefix = '') {
    return new Client(this.baseUrl + prefix, { ...this.headers, ...headers });
  }

  async request(method, path, body, headers = {}) {
    const isBytes = body instanceof Uint8Array;
    const payload = body === undefined || isBytes ? body : Buffer.from(JSON.stringify(body));
    const type = isBytes ? 'application/octet-stream' : 'application/json';
    const content = payload && { 'content-type': type, 'content-length': payload.length };
    const sent = { accept: '*/*', ...content, ...this.headers, ...headers };
    const { response, bytes } = await exchange(this.baseUrl + path, { method, headers: sent }, payload);
    const text = bytes.toString();
    const isJson = response.headers['content-type']?.includes('json') && text !== '';
    return {
      status: response.statusCode,
      headers: new Headers(response.headers),
      body: isJson ? JSON.parse(text) : text,
      bytes,
    };
  }

  /** Returns the body, and throws unless the request succeeded. For a test's set-up. */
  async ok(method, path, body, headers) {
    const reply = await this.request(method, path, body, headers);
    if (reply.status >= 300)
      throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  get(path, headers) {
    return this.request('GET', path, undefined, headers);
  }

  post(path, body, headers) {
    return this.request('POST', path, body, headers);
  }

  put(path, body, headers) {
    return this.request('PUT', path, body, headers);
  }

  patch(path, body, headers) {
    return this.request('PATCH', path, body, headers);
  }

  delete(path, headers) {
    return this.request('DELETE', path, undefined, headers);
  }
}
