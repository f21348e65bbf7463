import { policy } from '../../identity/index.ts';
import { nullable, optional, type Route, strict, Type, wholeNumberText } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import { type DeployTemplate, templateRecords } from '../templates/store.ts';
import { checkedTemplate } from '../templates/templates.ts';
import { stepFields } from './provision-body.ts';
import { recordRoutes } from './record-routes.ts';
import { plainFields, type Resource, STAMPED_FIELDS, sameColumns } from './resource.ts';
import { anyObject, defined, objectField, readObject, readUuid, shortText, uuidText } from './wire.ts';

const TEMPLATE: Resource<DeployTemplate> = {
  collection: 'deploy_templates',
  fields: { ...STAMPED_FIELDS, ...plainFields<DeployTemplate>('name', 'steps') },
  since: {},
  summary: ['uuid', 'name'],
  sortColumns: sameColumns('name'),
  masked: ['steps'],
};

const step = strict({
  ...stepFields,
  args: anyObject,
  priority: Type.Union([Type.Integer({ minimum: 0 }), wholeNumberText]),
});

const steps = Type.Array(step, { minItems: 1 });
const extra = optional(objectField);

function stepOf(given: Type.Static<typeof step>): OrderedStep {
  return { ...given, priority: Number(given.priority) };
}

export function templateRoutes(bm: Baremetal): Route[] {
  return recordRoutes(bm, {
    resource: TEMPLATE,
    records: templateRecords,
    span: { since: '1.55' },
    rules: policy.deployTemplate,
    newBody: strict({ name: shortText, steps, extra, uuid: optional(nullable(uuidText)) }),
    patchedBody: strict({ name: optional(shortText), steps: optional(steps), extra }),
    draftOf: (body) =>
      checkedTemplate({
        id: readUuid(body.uuid ?? undefined),
        name: body.name,
        steps: body.steps.map(stepOf),
        extra: body.extra ?? {},
      }),
    changeOf: (body) =>
      checkedTemplate(
        defined({ name: body.name, steps: body.steps?.map(stepOf), extra: readObject(body.extra) }),
      ),
  });
}
