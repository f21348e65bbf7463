import { policy } from '../../identity/index.ts';
import {
  invalidField,
  optional,
  type Route,
  route,
  strict,
  type Transaction,
  Type,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { repeatable } from '../resource/list-query.ts';
import { fieldsQuery, selectFields } from '../resource/routes.ts';
import { matchesFilters } from '../resource/view-filters.ts';
import { NODE_VIF_TYPE } from './decide.ts';
import * as explicit from './explicit.ts';
import { profileField, readProfile, vifDetails, vnicTypeField } from './fields.ts';
import type { BindingRow } from './store.ts';

const COLLECTION = '/v2.0/ports/:id/bindings';
const ITEM = `${COLLECTION}/:host` as const;

const hostField = Type.String({ minLength: 1, maxLength: 255 });
const writableFields = { vnic_type: vnicTypeField, profile: profileField };
const filterFields = { host: repeatable, status: repeatable, vif_type: repeatable, vnic_type: repeatable };

function bindingView(binding: BindingRow): Record<string, unknown> {
  return {
    host: binding.host,
    status: binding.active ? 'ACTIVE' : 'INACTIVE',
    vif_type: binding.vif_type,
    vif_details: vifDetails(binding),
    vnic_type: binding.vif_type === NODE_VIF_TYPE ? 'baremetal' : 'normal',
    profile: JSON.parse(binding.profile),
  };
}

function readRoutes({ db }: NetworkContext): Route[] {
  const load = (id: string): Promise<explicit.BoundPort> =>
    db.read((reader) => explicit.loadBindings(reader, id));
  return [
    route({
      method: 'GET',
      path: COLLECTION,
      access: policy.port.readBinding,
      query: strict({ ...filterFields, fields: repeatable }),
      handle: async ({ params, query: { fields, ...filters } }) => {
        const { bindings } = await load(params.id);
        const views = bindings.toSorted((a, b) => (a.host < b.host ? -1 : 1)).map(bindingView);
        const wanted = views.filter((view) => matchesFilters(view, filters));
        return { bindings: wanted.map((view) => selectFields(view, fields)) };
      },
    }),
    route({
      method: 'GET',
      path: ITEM,
      access: policy.port.readBinding,
      query: fieldsQuery,
      handle: async ({ params, query }) => {
        const binding = explicit.bindingOn(await load(params.id), params.host);
        return { binding: selectFields(bindingView(binding), query.fields) };
      },
    }),
  ];
}

function writeRoutes(net: NetworkContext): Route[] {
  const change = <Result>(
    portId: string,
    body: (tx: Transaction, bound: explicit.BoundPort) => Promise<Result>,
  ): Promise<Result> => net.db.write(async (tx) => body(tx, await explicit.lockBindings(tx, portId)));
  return [
    route({
      method: 'POST',
      path: COLLECTION,
      access: policy.port.bind,
      body: strict({ binding: strict({ host: hostField, ...writableFields }) }),
      status: 201,
      handle: async ({ params, body }) => {
        const [host, profile] = [body.binding.host, readProfile(body.binding.profile) ?? {}];
        const binding = await change(params.id, (tx, bound) =>
          explicit.addBinding(net, tx, bound, host, profile),
        );
        return { binding: bindingView(binding) };
      },
    }),
    route({
      method: 'PUT',
      path: ITEM,
      access: policy.port.bind,
      body: strict({ binding: strict({ host: optional(hostField), ...writableFields }) }),
      handle: async ({ params: { id, host }, body }) => {
        if ((body.binding.host ?? host) !== host) {
          throw invalidField('host', 'A binding keeps its host. Create a binding on the other host.');
        }
        const profile = readProfile(body.binding.profile);
        const binding = await change(id, (tx, bound) =>
          explicit.updateBinding(net, tx, bound, host, profile),
        );
        return { binding: bindingView(binding) };
      },
    }),
    route({
      method: 'PUT',
      path: `${ITEM}/activate`,
      access: policy.port.bind,
      // Neutron's reply is the bare binding.
      handle: async ({ params: { id, host } }) => {
        return bindingView(await change(id, (tx, bound) => explicit.activateBinding(net, tx, bound, host)));
      },
    }),
    route({
      method: 'DELETE',
      path: ITEM,
      access: policy.port.bind,
      handle: ({ params: { id, host } }) =>
        change(id, (tx, bound) => explicit.removeBinding(net, tx, bound, host)),
    }),
  ];
}

export function explicitBindings(net: NetworkContext): Feature {
  return {
    routes: [...readRoutes(net), ...writeRoutes(net)],
    extensions: [
      ['binding-extended', 'Port Bindings Extended', 'A port can be bound on its next host ahead of a move.'],
    ],
  };
}
