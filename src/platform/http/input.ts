import type { IncomingMessage } from 'node:http';
import type { TObject } from 'typebox/type';
import { ApiError, badRequest, invalidField } from '../errors.ts';

export const MAX_BODY_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
const MAX_ENTRIES = 10_000;
/** A client that sends a byte now and then would otherwise keep its place among the requests in flight for ever. */
const BODY_TIMEOUT_SECONDS = 60;
const LONE_SURROGATE = /\p{Surrogate}/u;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Refuses what a database could not store faithfully, or what would be unsafe as an object's key. */
export function checkStorable(value: unknown, field: string, depth = 0): void {
  if (typeof value === 'string') {
    if (value.includes('\0')) throw invalidField(field, 'It contains a NUL character.');
    if (LONE_SURROGATE.test(value)) throw invalidField(field, 'It is not valid Unicode.');
  } else if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw invalidField(field, 'The number is too large.');
  } else if (typeof value === 'object' && value !== null) {
    if (depth >= MAX_DEPTH) throw invalidField(field, `It is nested more than ${MAX_DEPTH} deep.`);
    const count = Array.isArray(value) ? value.length : Object.keys(value).length;
    if (count > MAX_ENTRIES) throw invalidField(field, `It has more than ${MAX_ENTRIES} entries.`);
    for (const [key, child] of Object.entries(value)) {
      if (key === '__proto__') throw invalidField(field, 'The key __proto__ is not allowed.');
      checkStorable(key, field);
      checkStorable(child, Array.isArray(value) ? field : key, depth + 1);
    }
  }
}

export function checkMediaType(request: IncomingMessage, accepted: readonly string[]): void {
  const given = request.headers['content-type']?.split(';')[0]?.trim().toLowerCase();
  if (given === undefined || !accepted.includes(given)) {
    throw new ApiError(
      415,
      `The media type ${given ?? 'None'} is not supported, use ${accepted.join(' or ')}`,
    );
  }
}

function tooLarge(): ApiError {
  return new ApiError(413, `The request body is larger than ${MAX_BODY_BYTES} bytes.`);
}

function tooSlow(): ApiError {
  const message = `The request body did not arrive within ${BODY_TIMEOUT_SECONDS} s.`;
  return new ApiError(408, message, undefined, { connection: 'close' });
}

function readBytes(request: IncomingMessage): Promise<Buffer> {
  let deadline: NodeJS.Timeout | undefined;
  return new Promise<Buffer>((resolve, reject) => {
    const cutOff = (): void => reject(badRequest('The request body was cut off.'));
    if (request.destroyed) return cutOff();
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return reject(tooLarge());
    if (!request.complete) deadline = setTimeout(() => reject(tooSlow()), BODY_TIMEOUT_SECONDS * 1000);
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', cutOff);
  }).finally(() => clearTimeout(deadline));
}

export async function readJson(
  request: IncomingMessage,
  mediaTypes: readonly string[],
  mayBeEmpty = false,
): Promise<unknown> {
  const bytes = await readBytes(request);
  if (bytes.length === 0 && mayBeEmpty) return {};
  if (bytes.length === 0) throw badRequest('Malformed JSON: the request has no body.');
  checkMediaType(request, mediaTypes);
  let body: unknown;
  try {
    body = JSON.parse(utf8.decode(bytes));
  } catch {
    // The parser's message quotes the body, which may hold a password.
    throw badRequest('Malformed JSON: the request body cannot be parsed.');
  }
  checkStorable(body, 'body');
  return body;
}

interface QuerySchema {
  readonly properties: Record<string, { type?: string }>;
  readonly patternProperties?: object;
  readonly additionalProperties?: { type?: string } | false;
}

function wantsList(schema: TObject, name: string): boolean {
  const { properties, patternProperties, additionalProperties } = schema as QuerySchema;
  const field = Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
  // Patterned parameters are all lists, which saves matching each name twice.
  return field ? field.type === 'array' : patternProperties !== undefined;
}

/** A parameter that the schema declares as a list gets every value. Of any other, the last one counts. */
export function readQuery(url: string, schema: TObject): Record<string, string | string[]> {
  const mark = url.indexOf('?');
  if (mark < 0) return {};
  const values = new Map<string, string[]>();
  for (const [name, value] of new URLSearchParams(url.slice(mark + 1))) {
    // The parser puts U+FFFD in place of bytes that it cannot decode.
    if (value.includes('\uFFFD') && !/%ef%bf%bd/i.test(url))
      throw invalidField(name, 'It is not valid UTF-8.');
    const earlier = values.get(name);
    if (earlier) earlier.push(value);
    else values.set(name, [value]);
  }
  const entries = [...values].map(([name, all]) => [name, wantsList(schema, name) ? all : all.at(-1)]);
  const query = Object.fromEntries(entries);
  checkStorable(query, 'query');
  return query;
}
