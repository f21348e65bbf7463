import { nullable, optional, Type, unsupportedField } from '../../platform/index.ts';
import {
  descriptionField,
  enabledField,
  idField,
  LONGEST_PROJECT_NAME,
  nameText,
  optionsField,
} from '../wire.ts';
import { MAX_TAGS } from './tags.ts';

export const tagText = Type.String({
  minLength: 1,
  maxLength: 255,
  pattern: '^[^,/]*$',
  description: 'free of commas and slashes',
});
export const tagList = Type.Array(tagText, { maxItems: MAX_TAGS, uniqueItems: true });

const sharedFields = {
  name: nameText(LONGEST_PROJECT_NAME),
  description: descriptionField,
  enabled: enabledField,
  tags: optional(tagList),
  options: optionsField,
};

export const domainSchema = Type.Object({
  ...sharedFields,
  explicit_domain_id: unsupportedField("choosing a domain's id"),
});

export const projectSchema = Type.Object({
  ...sharedFields,
  domain_id: idField,
  parent_id: idField,
  is_domain: optional(nullable(Type.Boolean())),
});
