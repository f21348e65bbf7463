import type { Static } from 'typebox/type';
import { nullable, optional, type Route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import { descriptionField, enabledField, listQuery, nameText, queryText } from '../wire.ts';
import type { ServiceFields, Services } from './services.ts';
import { serviceView } from './views.ts';

const serviceSchema = Type.Object({
  type: nameText(255),
  name: optional(nullable(Type.String({ maxLength: 255 }))),
  enabled: enabledField,
  description: descriptionField,
});

function fieldsOf({
  type,
  name,
  enabled,
  ...attributes
}: Partial<Static<typeof serviceSchema>>): ServiceFields {
  return { type, name: name === null ? '' : name, enabled, attributes };
}

export function serviceRoutes(services: Services): Route[] {
  return resourceRoutes({
    view: serviceView,
    schema: serviceSchema,
    listQuery: listQuery({ type: queryText, name: queryText }),
    access: { list: policy.catalog.read, show: policy.catalog.read, write: policy.catalog.write },
    list: (caller, { type, name }) => services.list(caller, { type, name }),
    show: (caller, id) => services.show(caller, id),
    create: (caller, service) => services.create(caller, service.type, fieldsOf(service)),
    update: (caller, id, service) => services.update(caller, id, fieldsOf(service)),
    delete: (caller, id) => services.delete(caller, id),
  });
}
