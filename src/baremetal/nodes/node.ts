import type { BootImage } from '../../image/index.ts';
import type { Flag } from '../../platform/index.ts';
import type { Power } from '../bmc/bmc.ts';
import type { ProvisionState } from '../provision/states.ts';
import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import type { DriverName, Interfaces } from './hardware-types.ts';

export type Json = Readonly<Record<string, unknown>>;

/** Gzipped ISO bytes in base64, a URL, or the files to build one from. */
export type ConfigDrive =
  | string
  | {
      readonly meta_data?: Json;
      readonly network_data?: Json;
      readonly vendor_data?: Json;
      readonly user_data?: unknown;
      /** A server's user data, which need not be text. The API does not take this field. */
      readonly user_data_base64?: string;
    };

/** What a deploy writes. It is settled when the deploy is accepted, and never shown. */
export interface Deployment {
  /** Null if `instance_info.image_source` is a URL, which the ramdisk fetches itself. */
  readonly image: BootImage | null;
  readonly configDrive: ConfigDrive | null;
}

/** A physical machine. Fields that Ironic has keep its names. */
export interface Node {
  /** Also the id of its provider in the ledger. */
  readonly id: string;
  readonly name: string | null;
  readonly description: string | null;
  readonly chassis_id: string | null;
  readonly driver: DriverName;
  readonly interfaces: Interfaces;
  /** Passwords are masked here, and encrypted in `secrets`. */
  readonly driver_info: Json;
  readonly secrets: string | null;
  readonly properties: Json;
  readonly extra: Json;
  readonly resource_class: string | null;
  readonly traits: readonly string[];
  readonly conductor_group: string;
  readonly owner: string | null;
  readonly lessee: string | null;
  readonly instance_uuid: string | null;
  readonly instance_info: Json;
  /** Set, and equal to `instance_uuid`, while a server of the compute API has the node. Likewise an allocation. */
  readonly server_id: string | null;
  readonly allocation_id: string | null;
  readonly deployment: Deployment | null;
  readonly power_state: Power | null;
  readonly target_power_state: Power | 'soft power off' | null;
  /** Rises whenever a reading of the power that is under way may have become stale. */
  readonly power_epoch: number;
  readonly provision_state: ProvisionState;
  readonly target_provision_state: ProvisionState | null;
  readonly provision_updated_at: number | null;
  /** The step of a deploy or a cleaning that is running, or that failed. */
  readonly step: OrderedStep | null;
  readonly last_error: string | null;
  readonly maintenance: boolean;
  readonly maintenance_reason: string | null;
  /** Set if it was Berth that began the maintenance. */
  readonly fault: 'power failure' | 'clean failure' | null;
  readonly protected: boolean;
  readonly protected_reason: string | null;
  readonly retired: boolean;
  readonly retired_reason: string | null;
  readonly automated_clean: boolean | null;
  readonly console_enabled: boolean;
  /** Only `fake-hardware` takes one. */
  readonly target_raid_config: Json;
  readonly inspection_started_at: number | null;
  readonly inspection_finished_at: number | null;
  readonly created_at: number;
  readonly updated_at: number | null;
}

export type NodeChange = Partial<
  Omit<Node, 'id' | 'secrets' | 'power_epoch' | 'provision_updated_at' | 'created_at' | 'updated_at'>
>;

export const JSON_COLUMNS = [
  'interfaces',
  'driver_info',
  'properties',
  'extra',
  'traits',
  'instance_info',
  'deployment',
  'step',
  'target_raid_config',
] as const;
export const FLAG_COLUMNS = [
  'maintenance',
  'protected',
  'retired',
  'automated_clean',
  'console_enabled',
] as const;

type Stored<Column extends keyof Node, As> = null extends Node[Column] ? As | null : As;

export type NodeRow = {
  [Column in keyof Node]: Column extends (typeof JSON_COLUMNS)[number]
    ? Stored<Column, string>
    : Column extends (typeof FLAG_COLUMNS)[number]
      ? Stored<Column, Flag>
      : Node[Column];
};

/** How messages name a node. */
export function labelOf(node: Pick<Node, 'id' | 'name'>): string {
  return node.name ?? node.id;
}
