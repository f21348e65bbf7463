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
    const type = isBytes ? 'application/octet-stream' : 'application/json';
    const response = await fetch(this.baseUrl + path, {
      method,
      redirect: 'manual',
      headers: { ...(body === undefined ? {} : { 'content-type': type }), ...this.headers, ...headers },
      body: body === undefined || isBytes ? body : JSON.stringify(body),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const text = bytes.toString();
    const isJson = response.headers.get('content-type')?.includes('json') && text !== '';
    return {
      status: response.status,
      headers: response.headers,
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
