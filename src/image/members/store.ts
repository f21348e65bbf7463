import type { Reader, Transaction } from '../../platform/index.ts';
import type { MemberStatus } from '../images/image.ts';
import { sql } from '../schema.ts';

/** A project that an image has been offered to. */
export interface Member {
  readonly imageId: string;
  readonly projectId: string;
  readonly status: MemberStatus;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export function membersOf(reader: Reader, imageId: string): Promise<Member[]> {
  return sql(reader)
    .selectFrom('image_members')
    .select([
      'image_id as imageId',
      'project_id as projectId',
      'status',
      'created_at as createdAt',
      'updated_at as updatedAt',
    ])
    .where('image_id', '=', imageId)
    .orderBy('created_at')
    .orderBy('project_id')
    .execute();
}

export async function saveMember(tx: Transaction, member: Member): Promise<void> {
  const answer = { status: member.status, updated_at: member.updatedAt };
  await sql(tx)
    .insertInto('image_members')
    .values({
      image_id: member.imageId,
      project_id: member.projectId,
      created_at: member.createdAt,
      ...answer,
    })
    .onConflict((conflict) => conflict.columns(['image_id', 'project_id']).doUpdateSet(answer))
    .execute();
}

export async function deleteMember(tx: Transaction, { imageId, projectId }: Member): Promise<void> {
  await sql(tx)
    .deleteFrom('image_members')
    .where('image_id', '=', imageId)
    .where('project_id', '=', projectId)
    .execute();
}
