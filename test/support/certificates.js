import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { loopbackCertificate } from '../cli/certificate.js';

/** A new self-signed certificate for 127.0.0.1 in the directory, and the flags that serve with it. */
export function writeCertificate(dir, name = 'server') {
  const { cert, key } = loopbackCertificate();
  const [certFile, keyFile] = [path.join(dir, `${name}.crt`), path.join(dir, `${name}.key`)];
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  return { cert, key, certFile, keyFile, flags: ['--tls-cert', certFile, '--tls-key', keyFile] };
}

/** On a new connection, which trusts that certificate alone. The body is JSON. */
export async function getOverTls(url, ca, headers = {}) {
  const [response] = await once(https.get(url, { ca, headers, agent: false }), 'response');
  return { status: response.statusCode, body: await json(response) };
}
