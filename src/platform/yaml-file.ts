import { readFileSync } from 'node:fs';
import type { YAMLError } from 'yaml';

/** The parser's own messages quote the file, which may hold a password. */
export function describeYamlFault({ code, linePos }: Partial<YAMLError>): string {
  if (!code) return 'an alias or a merge cannot be resolved; put quotes around a value that begins with *';
  const place = linePos ? ` at line ${linePos[0].line}, column ${linePos[0].col}` : '';
  return `it is not valid YAML: ${code.toLowerCase().replaceAll('_', ' ')}${place}`;
}

/** Mappings come back as `Map`s, and every value stays the text that was typed. Errors give only the reason. */
export async function readYaml(file: string): Promise<unknown> {
  const { parse } = await import('yaml');
  const bytes = readFileSync(file);
  if (bytes.includes(0)) throw new Error('it is not UTF-8 text');
  const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  try {
    return parse(text, { schema: 'failsafe', merge: true, mapAsMap: true, logLevel: 'error' }) || new Map();
  } catch (error) {
    throw new Error(describeYamlFault(error as Partial<YAMLError>));
  }
}
