import { invalidField } from '../../platform/index.ts';
import { checkTrait } from '../nodes/fields.ts';
import type { DeployTemplate } from './store.ts';

/** Whether a step can be run depends on the node, so that is left to the deploy that asks for it. */
export function checkedTemplate<Given extends Partial<Pick<DeployTemplate, 'name' | 'steps'>>>(
  fields: Given,
): Given {
  if (fields.name !== undefined) checkTrait(fields.name, 'name');
  const labels = (fields.steps ?? []).map((step) => `${step.interface}.${step.step}`);
  const repeated = labels.find((label, index) => labels.indexOf(label) < index);
  if (repeated) throw invalidField('steps', `The step ${repeated} is there twice.`);
  return fields;
}
