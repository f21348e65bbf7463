import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';

function readText(file: string): string {
  return readFileSync(file.replace(/^~(?=\/)/, homedir), 'utf8');
}

export function readPem(file: string): string {
  const text = readText(file);
  if (!text.includes('-----BEGIN ')) throw new Error(`${file} is not in PEM format`);
  return text;
}

/** Node.js would pass over a file with no certificate in silence, and then trust nobody. */
export function readAuthorities(file: string): string {
  const text = readText(file);
  try {
    new X509Certificate(text);
  } catch {
    throw new Error(`${file} is not in PEM format, or holds no certificate`);
  }
  return text;
}
