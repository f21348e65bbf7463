import { LeaseClient } from './lease-client.ts';
import { type OutputFlags, print } from './output.ts';
import { type Connect, RETRYING } from './patience.ts';

export async function deleteLease(connect: Connect, nameOrId: string, flags: OutputFlags): Promise<void> {
  const client = new LeaseClient((await connect(RETRYING)).call);
  const { id, name } = await client.named(nameOrId);
  await client.delete(id);
  await print(flags, { deleted: { id, name } }, [`Deleted the lease ${name} (${id}).`]);
}
