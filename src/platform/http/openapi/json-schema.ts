import type { Microversion } from '../microversion.ts';
import { schemaAt } from '../schema.ts';

export interface JsonSchema {
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly patternProperties?: Readonly<Record<string, JsonSchema>>;
  readonly additionalProperties?: JsonSchema | boolean;
  readonly required?: readonly string[];
  readonly anyOf?: readonly JsonSchema[];
  readonly [keyword: string]: unknown;
}

const HEX = '[0-9a-fA-F]';

/** The formats of `validation.ts`, in words that any validator reads as Berth does. */
const FORMATS: Readonly<Record<string, JsonSchema>> = {
  uuid: { format: 'uuid', pattern: `^${HEX}{8}(-${HEX}{4}){3}-${HEX}{12}$` },
  'loose-uuid': { pattern: `^(urn:uuid:|\\{)?-*(${HEX}-*){32}\\}?$`, description: 'a UUID' },
  // The standard format would refuse a date alone, and a time with no zone.
  'date-time': { description: 'an ISO 8601 date or time, in UTC unless it has a zone' },
};

function standardFields(fields: Readonly<Record<string, JsonSchema>>): Record<string, JsonSchema> {
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, standard(field)]));
}

function standard({ feature, format, ...keywords }: JsonSchema): JsonSchema {
  const node: Record<string, unknown> = { ...FORMATS[String(format)], ...keywords };
  if (feature) node.description = `Berth does not support ${feature}.`;
  if (keywords.properties) node.properties = standardFields(keywords.properties);
  if (keywords.patternProperties) node.patternProperties = standardFields(keywords.patternProperties);
  if (keywords.anyOf) node.anyOf = keywords.anyOf.map(standard);
  for (const keyword of ['items', 'additionalProperties', 'propertyNames']) {
    const child = keywords[keyword];
    if (typeof child === 'object') node[keyword] = standard(child as JsonSchema);
  }
  return node;
}

/** What the dispatcher validates against in one microversion, with none of Berth's own keywords. */
export function jsonSchemaAt(schema: object, version: Microversion): JsonSchema {
  return standard(schemaAt(schema, version));
}
