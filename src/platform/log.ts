import { type DestinationStream, type Logger, pino, stdTimeFunctions } from 'pino';
import { codeOf, messageOf } from './errors.ts';
import { isSecretKey, MASK, redact } from './redact.ts';

const MAX_DEPTH = 6;

/** Libraries hang requests, SQL parameters and whole rows on their errors, so only these fields are kept. */
function fieldsOf(error: Error): object {
  const { constructor: kind, stack, cause } = error;
  return { type: kind.name, message: messageOf(error), code: codeOf(error), stack, cause };
}

function isPlain(value: object): boolean {
  return [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

function withoutSecrets(value: unknown, depth = 0): unknown {
  if (typeof value === 'string') return redact(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (depth >= MAX_DEPTH) return '[too deep]';
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, depth + 1));
  const fields = value instanceof Error ? fieldsOf(value) : value;
  // Such as a request, a socket or a buffer.
  if (!isPlain(fields)) return `[${value.constructor?.name}]`;
  const entries = Object.entries(fields).map(([key, inner]) => {
    return [key, isSecretKey(key) ? MASK : withoutSecrets(inner, depth + 1)];
  });
  return Object.fromEntries(entries);
}

/** The log of `berth serve` and `berth agent`: JSON lines, each of which has passed the one guard against secrets. */
export function guardedLog(level: string, destination: DestinationStream): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: {
        level: (label) => ({ level: label }),
        log: (fields) => withoutSecrets({ ...fields }) as typeof fields,
      },
      serializers: { err: (described) => described, msg: (text) => withoutSecrets(text) },
    },
    destination,
  );
}
