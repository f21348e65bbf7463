import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { ApiError, invalidField } from '../errors.ts';
import { parseInstant } from '../timestamps.ts';
import type { Microversion } from './microversion.ts';
import { schemaAt } from './schema.ts';

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/i;
const SECRET_FIELD = /pass|secret|token|user_data|private/i;
const LONGEST_QUOTE = 80;

export function isUuid(text: string): boolean {
  return UUID.test(text);
}

/** The usual form of a UUID that may be in capitals, braces or a URN, or lack its dashes. */
export function canonicalUuid(text: string): string | undefined {
  if (UUID.test(text)) return text.toLowerCase();
  const digits = text.replace(/^urn:uuid:|^\{|\}$|-/g, '').toLowerCase();
  return /^([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})$/
    .exec(digits)
    ?.slice(1)
    .join('-');
}

/** A 400 with its parts kept, for an API that words it in its own way. */
export class SchemaError extends ApiError {
  /** What was validated, such as `body`. */
  readonly whole: string;
  readonly reason: string;
  /** The way through the schema to the keyword that failed, which comes last. */
  readonly schemaPath: readonly string[];

  constructor(whole: string, field: string, reason: string, schemaPath: readonly string[]) {
    super(400, invalidField(field, reason).message);
    this.whole = whole;
    this.reason = reason;
    this.schemaPath = schemaPath;
  }
}

const ajv = new Ajv({
  verbose: true,
  meta: false,
  validateSchema: false,
  ownProperties: true,
  strictTypes: false,
  keywords: ['feature'],
  formats: {
    uuid: UUID,
    'loose-uuid': (text: string) => canonicalUuid(text) !== undefined,
    'date-time': (text: string) => parseInstant(text) !== undefined,
  },
});

/** Compiled on first use, which keeps start-up quick. Versions with the same shape share one. */
const validatorsBySchema = new WeakMap<object, Map<string, ValidateFunction>>();
const validatorsByShape = new Map<string, ValidateFunction>();

function validatorFor(schema: object, version: Microversion): ValidateFunction {
  const byVersion = validatorsBySchema.get(schema) ?? new Map<string, ValidateFunction>();
  const known = byVersion.get(version.text);
  if (known) return known;

  const plain = schemaAt(schema, version);
  const shape = JSON.stringify(plain);
  const validator = validatorsByShape.get(shape) ?? ajv.compile(plain);
  validatorsByShape.set(shape, validator);
  validatorsBySchema.set(schema, byVersion.set(version.text, validator));
  return validator;
}

/** Objects and lists may hold secrets, so they are never echoed. */
function quote(value: unknown): string {
  if (value === null) return 'None';
  if (Array.isArray(value)) return value.length === 0 ? '[]' : 'The list';
  if (typeof value === 'object') return Object.keys(value).length === 0 ? '{}' : 'The object';
  if (typeof value !== 'string') return String(value);
  return value.length > LONGEST_QUOTE ? `'${value.slice(0, LONGEST_QUOTE)}...'` : `'${value}'`;
}

function unexpectedKey(key: string, patternProperties: object = {}): string {
  const patterns = Object.keys(patternProperties).sort();
  if (patterns.length === 0) return `Additional properties are not allowed (${key} was unexpected)`;
  return `${key} does not match any of the regexes: ${patterns.map(quote).join(', ')}`;
}

/** Clients match some of these phrases, which are those of Python's jsonschema. */
function reasonFor(error: ErrorObject, value: string): string {
  const { params } = error;
  if (error.parentSchema?.feature) return `Berth does not support ${error.parentSchema.feature}.`;
  switch (error.keyword) {
    case 'required':
      return `'${params.missingProperty}' is a required property`;
    case 'additionalProperties':
      return unexpectedKey(quote(params.additionalProperty), error.parentSchema?.patternProperties);
    case 'type':
      return `${value} is not of type '${params.type}'`;
    case 'enum':
      return `${value} is not one of [${params.allowedValues.map(quote).join(', ')}]`;
    case 'minimum':
      return `${value} is less than the minimum of ${params.limit}`;
    case 'maximum':
      return `${value} is greater than the maximum of ${params.limit}`;
    case 'minLength':
    case 'minItems':
      return `${value} is too short`;
    case 'maxLength':
    case 'maxItems':
      return `${value} is too long`;
    case 'minProperties':
      return `${value} does not have enough properties`;
    case 'uniqueItems':
      return `${value} has non-unique elements`;
    case 'format':
      return `${value} is not a '${params.format.replace('loose-', '')}'`;
    case 'pattern':
      if (error.parentSchema?.description) return `${value} is not ${error.parentSchema.description}`;
      return `${value} does not match '${params.pattern}'`;
    default:
      return `${value} ${error.message}`;
  }
}

/** A union fails in every branch. The branch that got furthest says the most. */
function mostTelling(errors: ErrorObject[]): ErrorObject {
  const weight = (error: ErrorObject): number => {
    if (error.keyword === 'anyOf' || error.keyword === 'propertyNames') return -1;
    return error.instancePath.split('/').length * 2 + (error.keyword === 'type' ? 0 : 1);
  };
  return errors.reduce((best, error) => (weight(error) > weight(best) ? error : best));
}

function refusal(errors: ErrorObject[], whole: string): ApiError {
  const error = mostTelling(errors);
  const path = error.instancePath.split('/').slice(1);
  const field = path.findLast((part) => !/^\d+$/.test(part)) ?? whole;
  const secret = path.some((part) => SECRET_FIELD.test(part));
  const reason = reasonFor(error, secret ? 'The value' : quote(error.data));
  return new SchemaError(whole, field, reason, error.schemaPath.split('/').slice(1).map(decodeURIComponent));
}

/** Throws a 400 that names the field. `whole` names the value itself, such as `body`. */
export function validate(schema: object, version: Microversion, value: unknown, whole: string): void {
  const validator = validatorFor(schema, version);
  if (!validator(value)) throw refusal(validator.errors ?? [], whole);
}
