import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  conflict,
  forbidden,
  notFound,
  type Platform,
  type Reader,
} from '../../platform/index.ts';
import { imageToChange, visibleImage } from '../images/access.ts';
import { checkCount, type Image, type MemberStatus } from '../images/image.ts';
import { deleteMember, type Member, membersOf, saveMember } from './store.ts';

/** The owner sees every member. A member sees only itself. */
async function visibleMembers(reader: Reader, caller: Caller, image: Image): Promise<Member[]> {
  if (image.visibility !== 'shared') throw forbidden('Only shared images have members.');
  const mayRead = (projectId: string): boolean => allows(caller, policy.imageMember.read, { projectId });
  const members = await membersOf(reader, image.id);
  return mayRead(image.owner) ? members : members.filter((member) => mayRead(member.projectId));
}

function memberAmong(members: readonly Member[], imageId: string, projectId: string): Member {
  const member = members.find((candidate) => candidate.projectId === projectId);
  if (!member) throw notFound(`${projectId} not found in the member list of the image ${imageId}.`);
  return member;
}

/** An owner offers an image to a project, which may use it at once, and lists it once it has accepted. */
export class Members {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  add(caller: Caller, imageId: string, projectId: string): Promise<Member> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      const image = await imageToChange(tx, caller, imageId, policy.imageMember.write);
      const members = await visibleMembers(tx, caller, image);
      if (members.some((member) => member.projectId === projectId)) {
        throw conflict(`Image ${imageId} is already shared with ${projectId}.`);
      }
      checkCount('members', members.length + 1);
      const now = clock.now();
      const member: Member = { imageId, projectId, status: 'pending', createdAt: now, updatedAt: now };
      await saveMember(tx, member);
      return member;
    });
  }

  list(caller: Caller, imageId: string): Promise<Member[]> {
    return this.#platform.db.read(async (reader) => {
      return visibleMembers(reader, caller, await visibleImage(reader, caller, imageId));
    });
  }

  show(caller: Caller, imageId: string, projectId: string): Promise<Member> {
    return this.#platform.db.read(async (reader) => {
      const image = await visibleImage(reader, caller, imageId);
      const members = image.visibility === 'shared' ? await visibleMembers(reader, caller, image) : [];
      return memberAmong(members, imageId, projectId);
    });
  }

  respond(caller: Caller, imageId: string, projectId: string, status: MemberStatus): Promise<Member> {
    const { db, clock } = this.#platform;
    return db.write(async (tx) => {
      await tx.lock('image', imageId);
      const image = await visibleImage(tx, caller, imageId);
      const member = memberAmong(await visibleMembers(tx, caller, image), imageId, projectId);
      authorize(caller, policy.imageMember.respond, member);
      const answered = { ...member, status, updatedAt: clock.now() };
      await saveMember(tx, answered);
      return answered;
    });
  }

  remove(caller: Caller, imageId: string, projectId: string): Promise<void> {
    return this.#platform.db.write(async (tx) => {
      const image = await imageToChange(tx, caller, imageId, policy.imageMember.write);
      await deleteMember(tx, memberAmong(await visibleMembers(tx, caller, image), imageId, projectId));
    });
  }
}
