// python-glanceclient builds its models from these, and checks every reply against them.
import { policy } from '../identity/index.ts';
import { type Route, route } from '../platform/index.ts';
import { imageId, propertyValue, READ_ONLY_FIELDS, WRITABLE_FIELDS } from './images/fields.ts';
import { MEMBER_STATUSES } from './images/image.ts';

const text = { type: 'string' };
const describedBy = { rel: 'describedby', href: '{schema}' };

const image = {
  name: 'image',
  properties: {
    id: imageId,
    ...Object.fromEntries([...WRITABLE_FIELDS].map(([name, { schema }]) => [name, schema])),
    ...READ_ONLY_FIELDS,
  },
  additionalProperties: propertyValue,
  links: [{ rel: 'self', href: '{self}' }, { rel: 'enclosure', href: '{file}' }, describedBy],
};

const member = {
  name: 'member',
  properties: {
    image_id: imageId,
    member_id: text,
    status: { ...text, enum: MEMBER_STATUSES },
    created_at: text,
    updated_at: text,
    schema: { ...text, readOnly: true },
  },
};

function collection(name: string, items: object): { name: string; properties: object; links: object[] } {
  return {
    name,
    properties: { [name]: { type: 'array', items }, first: text, next: text, schema: text },
    links: [{ rel: 'first', href: '{first}' }, { rel: 'next', href: '{next}' }, describedBy],
  };
}

const schemas = [image, collection('images', image), member, collection('members', member)];

export const schemaRoutes: Route[] = schemas.map((schema) =>
  route({
    method: 'GET',
    path: `/v2/schemas/${schema.name}`,
    access: policy.discovery.read,
    handle: async () => schema,
  }),
);
