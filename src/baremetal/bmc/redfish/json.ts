// A BMC may send anything, so nothing in its JSON is taken to have the type that it should.

export function valueAt(json: unknown, ...keys: string[]): unknown {
  let value = json;
  for (const key of keys) {
    value = typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
  }
  return value;
}

export function textAt(json: unknown, ...keys: string[]): string | undefined {
  const value = valueAt(json, ...keys);
  return typeof value === 'string' ? value : undefined;
}

export function listAt(json: unknown, ...keys: string[]): unknown[] | undefined {
  const value = valueAt(json, ...keys);
  return Array.isArray(value) ? value : undefined;
}

export function linkAt(json: unknown, ...keys: string[]): string | undefined {
  return textAt(json, ...keys, '@odata.id');
}
