import { nullable, optional, Type } from '../../platform/index.ts';

/** The agent sends null for what it cannot find out. */
function ifKnown<Schema extends Type.TSchema>(schema: Schema) {
  return optional(nullable(schema));
}

function text(maxLength: number): Type.TString {
  return Type.String({ maxLength });
}

function count(maximum: number): Type.TInteger {
  return Type.Integer({ minimum: 0, maximum });
}

const bytes = count(Number.MAX_SAFE_INTEGER);
const disk = Type.Object({ name: text(255), size: bytes });
const pciId = Type.String({ pattern: '^[0-9a-f]{4}$' });

/** What Berth reads of the agent's collectors `default` and `pci-devices`. */
export const reportBody = Type.Object({
  inventory: Type.Object({
    interfaces: Type.Array(Type.Object({ mac_address: ifKnown(text(255)) }), { maxItems: 256 }),
    cpu: Type.Object({ count: count(2 ** 16), architecture: Type.String({ pattern: '^\\w{1,32}$' }) }),
    memory: Type.Object({ total: ifKnown(bytes), physical_mb: ifKnown(count(2 ** 31)) }),
    disks: Type.Array(disk, { maxItems: 1024 }),
    boot: Type.Object({ current_boot_mode: Type.Enum(['bios', 'uefi']), pxe_interface: ifKnown(text(255)) }),
    bmc_address: ifKnown(text(255)),
    bmc_v6address: ifKnown(text(255)),
  }),
  pci_devices: ifKnown(Type.Array(Type.Object({ vendor_id: pciId, product_id: pciId, class: text(8) }))),
  configuration: ifKnown(
    Type.Object({ managers: Type.Array(Type.Object({ name: text(255) }), { maxItems: 64 }) }),
  ),
  error: ifKnown(Type.String()),
});

export type Report = Type.Static<typeof reportBody>;
