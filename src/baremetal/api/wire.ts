import {
  canonicalUuid,
  dictionary,
  isoMicroseconds,
  nullable,
  parseBoolean,
  type RequestContext,
  Type,
} from '../../platform/index.ts';
import { isSecretKey, MASK } from '../nodes/secrets.ts';

export const uuidText = Type.String({ format: 'loose-uuid' });
export const shortText = Type.String({ maxLength: 255 });
export const longText = Type.String({ maxLength: 4096 });
export const anyObject = dictionary(Type.Unknown());
/** Null empties it. */
export const objectField = nullable(anyObject);
/** The command-line client sends booleans as text. */
export const yesOrNo = Type.Union([Type.Boolean(), Type.String()]);

export interface Link {
  readonly href: string;
  readonly rel: 'self' | 'bookmark';
}

export function urlOf(request: RequestContext, path: string): string {
  return `${request.baseUrl}/v1/${path}`;
}

export function linksTo(request: RequestContext, path: string): Link[] {
  return [
    { href: urlOf(request, path), rel: 'self' },
    { href: `${request.baseUrl}/${path}`, rel: 'bookmark' },
  ];
}

export function timeOf(instant: number | null): string | null {
  return instant === null ? null : `${isoMicroseconds(instant)}+00:00`;
}

/** An `image_url` may be signed. */
export function withoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, child]) => {
    return [key, isSecretKey(key) || key === 'image_url' ? MASK : withoutSecrets(child)];
  });
  return Object.fromEntries(entries);
}

/** The readers below leave out what was left out, so that one serves both a creation and a patch. */
export function readUuid<Absent extends null | undefined>(text: string | Absent): string | Absent {
  return typeof text === 'string' ? (canonicalUuid(text) ?? text) : text;
}

export function readFlag(
  field: string,
  value: string | boolean | null | undefined,
  ifNull = false,
): boolean | undefined {
  return value === undefined ? undefined : parseBoolean(field, value ?? ifNull);
}

export function readObject(
  value: Record<string, unknown> | null | undefined,
): Record<string, unknown> | undefined {
  return value === null ? {} : value;
}

export function defined<Fields extends object>(
  fields: Fields,
): { [Field in keyof Fields]?: Exclude<Fields[Field], undefined> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as never;
}
