import { readFileSync } from 'node:fs';
import { messageOf } from '../platform/index.ts';

/** Mappings come back as `Map`s, and every value stays the text that was typed. Errors give only the reason. */
export async function readYaml(file: string): Promise<unknown> {
  const { parse } = await import('yaml');
  try {
    const bytes = readFileSync(file);
    if (bytes.includes(0)) throw new Error('it is not UTF-8 text');
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
    return parse(text, { schema: 'failsafe', merge: true, mapAsMap: true, logLevel: 'error' }) || new Map();
  } catch (error) {
    // Only the first line is kept: the rest quotes the file, which may hold a password.
    throw new Error(messageOf(error).split('\n')[0]?.replace(/:$/, ''));
  }
}
