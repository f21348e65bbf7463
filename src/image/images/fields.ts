import { forbidden, invalidField, Type, UNVERSIONED, unsupported, validate } from '../../platform/index.ts';
import type { Change } from './changes.ts';
import { CONTAINER_FORMATS, DISK_FORMATS, type ImageSettings, STATUSES, VISIBILITIES } from './image.ts';

const LONGEST_NAME = 255;
const LONGEST_PROPERTY_VALUE = 65_535;
const LARGEST_INT32 = 2 ** 31 - 1;

export const shortText = Type.String({ minLength: 1, maxLength: LONGEST_NAME });

export const imageId = Type.String({
  pattern: '^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$',
  description: 'a UUID',
});

export const propertyValue = Type.String({ maxLength: LONGEST_PROPERTY_VALUE });

const amount = { type: 'integer', minimum: 0, maximum: LARGEST_INT32 };

interface WritableField {
  readonly setting: keyof ImageSettings;
  readonly schema: object;
}

function writable(setting: keyof ImageSettings, description: string, schema: object): WritableField {
  return { setting, schema: { ...schema, description } };
}

function readOnly(type: string | string[], description: string): object {
  return { type, readOnly: true, description };
}

/** These schemas both check requests and are published, so they are plain JSON Schema, draft 4. */
export const WRITABLE_FIELDS: ReadonlyMap<string, WritableField> = new Map(
  Object.entries({
    name: writable('name', 'A name, which need not be unique', {
      type: ['null', 'string'],
      maxLength: LONGEST_NAME,
    }),
    owner: writable('owner', 'The id of the project that owns the image', shortText),
    visibility: writable('visibility', 'Who may see and boot the image', {
      type: 'string',
      enum: VISIBILITIES,
    }),
    protected: writable('protected', 'Whether deletion is refused', { type: 'boolean' }),
    os_hidden: writable('hidden', 'Whether lists leave the image out unless asked', { type: 'boolean' }),
    disk_format: writable('diskFormat', 'The format of the disk', {
      type: ['null', 'string'],
      enum: [null, ...DISK_FORMATS],
    }),
    container_format: writable('containerFormat', 'What the disk is wrapped in', {
      type: ['null', 'string'],
      enum: [null, ...CONTAINER_FORMATS],
    }),
    min_disk: writable('minDiskGb', 'The smallest root disk that boots the image, in GiB', amount),
    min_ram: writable('minRamMb', 'The least memory that boots the image, in MiB', amount),
    tags: writable('tags', 'Labels to filter lists by', { type: 'array', items: shortText }),
  }),
);

export const READ_ONLY_FIELDS: Readonly<Record<string, object>> = {
  status: { ...readOnly('string', 'Where the image is in its life'), enum: STATUSES },
  size: readOnly(['null', 'integer'], 'The size of the data, in bytes'),
  virtual_size: readOnly(['null', 'integer'], 'The size of the disk that a guest sees, in bytes'),
  checksum: readOnly(['null', 'string'], 'The MD5 of the data, in hexadecimal'),
  os_hash_algo: readOnly(['null', 'string'], 'The algorithm of os_hash_value'),
  os_hash_value: readOnly(['null', 'string'], 'The secure hash of the data, in hexadecimal'),
  created_at: readOnly('string', 'When the image was created'),
  updated_at: readOnly('string', 'When the image last changed'),
  self: readOnly('string', 'The path of the image'),
  file: readOnly('string', 'The path of its data'),
  schema: readOnly('string', 'The path of this schema'),
};

const RESERVED_NAME = /^(os_glance.*|location|deleted|deleted_at|direct_url|stores)$/s;

/** Refuses a name that is neither a setting nor fit for a custom property. */
function checkWritable(name: string): void {
  if (name === 'id' || Object.hasOwn(READ_ONLY_FIELDS, name)) {
    throw forbidden(`Attribute '${name}' is read-only.`);
  }
  if (RESERVED_NAME.test(name)) throw forbidden(`Attribute '${name}' is reserved.`);
  if (name === 'locations') throw unsupported('image locations');
  if (name === 'img_signature') throw unsupported('image signatures');
  if (name === '__proto__') throw invalidField(name, 'A property cannot have this name.');
  validate(shortText, UNVERSIONED, name, 'property name');
}

/** What giving `value` to the field or custom property `name` amounts to. */
export function assignment(name: string, value: unknown, kind: 'create' | 'replace' | 'set'): Change {
  checkWritable(name);
  const field = WRITABLE_FIELDS.get(name);
  validate(field?.schema ?? propertyValue, UNVERSIONED, value, name);
  if (field) return { kind: 'settings', settings: { [field.setting]: value } };
  return { kind, property: name, value: String(value) };
}

export function removal(name: string): Change {
  checkWritable(name);
  if (WRITABLE_FIELDS.has(name)) throw forbidden(`Property ${name} may not be removed.`);
  return { kind: 'remove', property: name };
}
