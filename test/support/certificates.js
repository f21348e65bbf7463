import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loopbackCertificate } from '../cli/certificate.js';

/** A new self-signed certificate for 127.0.0.1 in the directory, and the flags that serve with it. */
export function writeCertificate(dir, name = 'server') {
  const { cert, key } = loopbackCertificate();
  const [certFile, keyFile] = [path.join(dir, `${name}.crt`), path.join(dir, `${name}.key`)];
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  return { cert, key, certFile, keyFile, flags: ['--tls-cert', certFile, '--tls-key', keyFile] };
}
