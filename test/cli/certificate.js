import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';

const hex = (text) => Buffer.from(text, 'hex');

function der(tag, ...parts) {
  const body = Buffer.concat(parts);
  const length = body.length < 128 ? [body.length] : [0x81, body.length];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const oid = (digits) => der(0x06, hex(digits));

/** A self-signed certificate for 127.0.0.1, and its key, as PEM. Node.js can read certificates, but not make them. */
export function loopbackCertificate() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const ed25519 = sequence(oid('2b6570'));
  const commonName = sequence(der(0x31, sequence(oid('550403'), der(0x0c, Buffer.from('test')))));
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x17, Buffer.from('491231000000Z')));
  const altName = sequence(oid('551d11'), der(0x04, sequence(der(0x87, hex('7f000001')))));
  const [version, serial] = [der(0xa0, der(0x02, hex('02'))), der(0x02, hex('01'))];
  const key = publicKey.export({ type: 'spki', format: 'der' });
  const extensions = der(0xa3, sequence(altName));
  const content = sequence(version, serial, ed25519, commonName, validity, commonName, key, extensions);
  const signed = sequence(content, ed25519, der(0x03, hex('00'), sign(null, content, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
}
