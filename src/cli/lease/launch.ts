import { readFile } from 'node:fs/promises';
import { messageOf, StartupError } from '../../platform/index.ts';
import type { Connection } from '../client/berth-client.ts';
import { resolveId } from './resources.ts';

/** What fits in the 65,535 characters of base64 that a server takes. */
const MAX_USER_DATA_BYTES = 49_149;

export interface LaunchFlags {
  readonly image?: string;
  readonly network?: readonly string[];
  readonly key?: string;
  readonly userData?: string;
  readonly securityGroup?: readonly string[];
}

/** The servers to make when the lease starts, still by the names that were typed. */
export interface Launch {
  readonly image: string;
  readonly networks: readonly string[] | undefined;
  readonly securityGroups: readonly string[] | undefined;
  readonly keyName: string | undefined;
  readonly userDataBase64: string | undefined;
}

async function readUserData(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new StartupError(`Cannot read the user data ${file}: ${messageOf(error)}`);
  });
  if (bytes.length > MAX_USER_DATA_BYTES) {
    throw new StartupError(
      `${file} has ${bytes.length} bytes, and user data may have ${MAX_USER_DATA_BYTES}.`,
    );
  }
  return bytes.toString('base64');
}

export async function launchIn(flags: LaunchFlags): Promise<Launch | undefined> {
  const { image, network, key, userData, securityGroup } = flags;
  if (image === undefined) {
    if ((network ?? key ?? userData ?? securityGroup) === undefined) return undefined;
    throw new StartupError(
      '--network, --key, --user-data and --security-group are for servers, which need --image.',
    );
  }
  const userDataBase64 = userData === undefined ? undefined : await readUserData(userData);
  return { image, networks: network, securityGroups: securityGroup, keyName: key, userDataBase64 };
}

/** The `launch` of a request. */
export async function resolveLaunch(connection: Connection, launch: Launch): Promise<object> {
  const idsOf = (
    kind: 'network' | 'security group',
    texts?: readonly string[],
  ): Promise<string[]> | undefined =>
    texts && Promise.all(texts.map((text) => resolveId(connection, kind, text)));
  return {
    image_id: await resolveId(connection, 'image', launch.image),
    network_ids: await idsOf('network', launch.networks),
    security_groups: await idsOf('security group', launch.securityGroups),
    key_name: launch.keyName,
    user_data: launch.userDataBase64,
  };
}
