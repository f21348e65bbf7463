import { STANDARD_CLASSES, STANDARD_TRAITS } from '../../placement/index.ts';
import { badRequest } from '../../platform/index.ts';

/** What a value must be. `expected` completes "is not …". */
interface ValueRule {
  readonly expected: string;
  accepts(value: string): boolean;
}

function matching(expected: string, pattern: RegExp): ValueRule {
  return { expected, accepts: (value) => pattern.test(value) };
}

function oneOf(...choices: string[]): ValueRule {
  return { expected: `one of: ${choices.join(', ')}`, accepts: (value) => choices.includes(value) };
}

function integerFrom(minimum: number): ValueRule {
  return {
    expected: `an integer of at least ${minimum}`,
    accepts: (value) => INTEGER.accepts(value) && Number(value) >= minimum,
  };
}

const ANYTHING: ValueRule = { expected: 'text', accepts: () => true };
const INTEGER = matching('an integer', /^\s*[-+]?\d+\s*$/);
const BOOLEAN = matching('true or false', /^(1|t|true|on|y|yes|0|f|false|off|n|no)$/i);
const CPU_SET = matching('a list of CPUs such as 0-3,^2', /^\^?\d+(-\d+)?(,\^?\d+(-\d+)?)*$/);

const GROUP = '[a-zA-Z0-9_-]{0,64}';
const CUSTOM = 'CUSTOM_[A-Z0-9_]+';
const SHARED = '(cpu|memory|disk_io|vif)';

/** Every extra spec that Nova defines, by a pattern for its key. Berth acts on few of them. */
const KNOWN_SPECS: Readonly<Record<string, ValueRule>> = {
  [`resources${GROUP}:(${CUSTOM}|${STANDARD_CLASSES.join('|')})`]: INTEGER,
  [`trait${GROUP}:(${CUSTOM}|${STANDARD_TRAITS.join('|')})`]: oneOf('required', 'forbidden'),
  group_policy: oneOf('isolate', 'none'),
  'pci_passthrough:alias': matching('a list such as gpu:1,nic:2', /^[^:]+:\d+(\s*,[^:]+:\d+)*$/),
  'aggregate_instance_extra_specs:.+': ANYTHING,
  'capabilities:\\w+(:\\w+)*': ANYTHING,
  'accel:device_profile': ANYTHING,
  'vmware:(hw_version|storage_policy)': ANYTHING,
  'os:secure_boot': oneOf('disabled', 'required'),

  '(hw:)?hide_hypervisor_id': BOOLEAN,
  'hw:(cpu_realtime|locked_memory|boot_menu|vif_multiqueue_enabled|pmu|virtio_packed_ring)': BOOLEAN,
  'hw:(mem|ephemeral)_encryption': BOOLEAN,
  'hw:(cpu_(realtime|dedicated)_mask|numa_cpus\\.\\d+)': CPU_SET,
  'hw:(cpu_(max_)?(sockets|cores|threads)|numa_nodes|numa_mem\\.\\d+)': integerFrom(1),
  'hw:(serial_port_count|redirected_usb_ports)': integerFrom(0),
  'hw:cpu_policy': oneOf('dedicated', 'shared', 'mixed'),
  'hw:cpu_thread_policy': oneOf('prefer', 'isolate', 'require'),
  'hw:emulator_threads_policy': oneOf('isolate', 'share'),
  'hw:mem_page_size': matching(
    'large, small, any or a size',
    /^(large|small|any|\d+([kKMGT]i?)?(b|bit|B)?)$/,
  ),
  'hw:pci_numa_affinity_policy': oneOf('required', 'preferred', 'legacy', 'socket'),
  'hw:mem_encryption_model': oneOf('amd-sev', 'amd-sev-es', 'amd-sev-snp'),
  'hw:pmem': matching('a list of labels', /^\w+(,\w+)*,?$/),
  'hw:tpm_model': oneOf('tpm-tis', 'tpm-crb'),
  'hw:tpm_version': oneOf('1.2', '2.0'),
  'hw:tpm_secret_security': oneOf('user', 'host', 'deployment'),
  'hw:watchdog_action': oneOf('none', 'pause', 'poweroff', 'reset', 'disabled'),
  'hw:viommu_model': oneOf('intel', 'smmuv3', 'virtio', 'auto'),
  'hw:(sound_model|usb_model|ephemeral_encryption_format)': ANYTHING,
  'hw_rng:allowed': BOOLEAN,
  'hw_rng:rate_(bytes|period)': integerFrom(0),
  'hw_video:ram_max_mb': integerFrom(0),

  [`quota:(cpu_quota|${SHARED}_reservation)`]: INTEGER,
  [`quota:(cpu_shares|cpu_period|${SHARED}_(limit|shares_share))`]: integerFrom(0),
  [`quota:${SHARED}_shares_level`]: oneOf('custom', 'high', 'normal', 'low'),
  'quota:disk_(read|write|total)_(bytes|iops)_sec': integerFrom(0),
  'quota:vif_(inbound|outbound)_(average|peak|burst)': integerFrom(0),
};

const RULES = Object.entries(KNOWN_SPECS).map(([key, rule]) => ({ key: new RegExp(`^${key}$`), rule }));

const KNOWN_NAMESPACE = new RegExp(
  `^((resources|trait)${GROUP}|hw|hw_rng|hw_video|os|quota|accel|vmware|capabilities|pci_passthrough|aggregate_instance_extra_specs):`,
);

/** Refuses a bad value of a known key, and an unknown key in a known namespace. Any other key is the operator's own. */
export function checkExtraSpec(key: string, value: string): void {
  const rule = RULES.find((known) => known.key.test(key))?.rule;
  if (rule && !rule.accepts(value)) {
    throw badRequest(`Validation failed; the value '${value}' of ${key} is not ${rule.expected}.`);
  }
  if (!rule && KNOWN_NAMESPACE.test(key)) {
    throw badRequest(`Validation failed; '${key}' is not an extra spec that its namespace has.`);
  }
}
