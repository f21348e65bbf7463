import { policy } from '../../identity/index.ts';
import {
  authorize,
  type Caller,
  type Microversion,
  type PageRequest,
  parseSort,
} from '../../platform/index.ts';
import { pageSize } from '../wire.ts';
import type { Query } from './list-query.ts';
import type { ListColumn } from './list-source.ts';

const SORT_COLUMNS: Readonly<Record<string, ListColumn>> = {
  created_at: 'created_at',
  updated_at: 'updated_at',
  launched_at: 'launched_at',
  terminated_at: 'deleted_at',
  uuid: 'id',
  display_name: 'name',
  display_description: 'description',
  hostname: 'hostname',
  image_ref: 'image_id',
  instance_type_id: 'flavor_id',
  key_name: 'key_name',
  launch_index: 'launch_index',
  power_state: 'power_state',
  task_state: 'task_state',
  vm_state: 'vm_state',
  project_id: 'project_id',
  user_id: 'user_id',
  access_ip_v4: 'access_ip_v4',
  access_ip_v6: 'access_ip_v6',
  config_drive: 'config_drive',
  auto_disk_config: 'auto_disk_config',
  locked_by: 'locked_by',
  availability_zone: 'zone',
  host: 'host_name',
  node: 'host_name',
  // These are the same for every server.
  progress: 'always_zero',
  kernel_id: 'always_zero',
  ramdisk_id: 'always_zero',
  root_device_name: 'always_zero',
};

export function parseServerPage(caller: Caller, query: Query, version: Microversion): PageRequest {
  const columns = version.atLeast('2.73') ? { ...SORT_COLUMNS, locked: 'is_locked' } : SORT_COLUMNS;
  const sort = parseSort(query.sort_key ?? ['created_at'], query.sort_dir ?? [], columns, 'desc');
  if (sort.some(({ column }) => column === 'host_name')) authorize(caller, policy.server.readHost);
  return { limit: pageSize(query.limit), marker: query.marker, sort };
}
