import { ApiError, type Caller, type Reader } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { planDeploy } from '../provision/deploy.ts';
import { deploymentOf } from '../provision/verbs.ts';
import { INTERFACE_KINDS, type InterfaceKind } from './hardware-types.ts';
import type { Node } from './node.ts';

export interface Verdict {
  readonly result: boolean;
  readonly reason?: string;
}

type Check = (bm: Baremetal, reader: Reader, node: Node, caller: Caller) => unknown;

const reachBmc: Check = (bm, _reader, node) => bm.hardware.bmcOf(node);

/** Each throws what the work itself would be refused with. */
const CHECKS: Partial<Record<InterfaceKind, Check>> = {
  power: reachBmc,
  management: reachBmc,
  console: (bm, _reader, node) => bm.consoles.check(node),
  boot: (bm, _reader, node) => bm.hardware.ramdiskOf(node).check(node, 'clean'),
  inspect: (bm, _reader, node) => bm.hardware.ramdiskOf(node).check(node, 'inspect'),
  network: (bm, reader, node) => bm.networks.checkProvisioning(reader, node),
  async deploy(bm, reader, node, caller) {
    await planDeploy(bm, reader, { ...node, deployment: await deploymentOf(bm, reader, node, { caller }) });
  },
};

async function verdictOn(node: Node, kind: InterfaceKind, check: () => unknown): Promise<Verdict> {
  if (node.interfaces[kind] === `no-${kind}`) {
    return {
      result: false,
      reason: `Driver ${node.driver} does not support ${kind} (disabled or not implemented).`,
    };
  }
  try {
    await check();
    return { result: true };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { result: false, reason: error.message };
  }
}

/** Whether the node's settings would do for each of its interfaces. It calls no BMC. */
export async function validateNode(
  bm: Baremetal,
  reader: Reader,
  node: Node,
  caller: Caller,
): Promise<Record<string, Verdict>> {
  const verdicts: Record<string, Verdict> = {};
  for (const kind of INTERFACE_KINDS) {
    if (kind !== 'vendor')
      verdicts[kind] = await verdictOn(node, kind, () => CHECKS[kind]?.(bm, reader, node, caller));
  }
  return verdicts;
}
