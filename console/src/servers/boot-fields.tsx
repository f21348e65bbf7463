import { type ReactNode, useState } from 'react';
import { useKeyPairs } from '../api/compute.ts';
import { imageName, useImages } from '../api/image.ts';
import {
  labelOf,
  type Network,
  type SecurityGroup,
  takesServers,
  useNetworking,
  useOwn,
} from '../api/network.ts';
import { useSession } from '../api/session.ts';
import { type Option, Select } from '../ui/fields.tsx';
import { ErrorNote } from '../ui/states.tsx';

/** An empty text means none, or the usual. */
export interface Boot {
  readonly imageId: string;
  readonly networkId: string;
  readonly keyName: string;
  readonly securityGroupId: string;
}

export interface BootChoice {
  readonly values: Boot;
  readonly options: Readonly<Record<keyof Boot, readonly Option[]>>;
  readonly isLoaded: boolean;
  readonly error: Error | undefined;
  choose(key: keyof Boot, value: string): void;
}

const LABELS: Readonly<Record<keyof Boot, string>> = {
  imageId: 'Image',
  networkId: 'Network',
  keyName: 'Key pair',
  securityGroupId: 'Security group',
};

/** What a server boots with. Until the user chooses, each is the first that is on offer. */
export function useBoot(mayBeOnNodes: boolean): BootChoice {
  const session = useSession();
  const [chosen, setChosen] = useState<Partial<Boot>>({});
  const queries = [
    useImages(),
    useNetworking<Network>('networks'),
    useKeyPairs(),
    useOwn<SecurityGroup>('security-groups'),
  ] as const;
  const [{ data: images = [] }, { data: networks = [] }, { data: keys = [] }, { data: groups = [] }] =
    queries;

  const usableNetworks = networks.filter((each) => takesServers(each, session));
  // A project's own network is usually a VXLAN one, which no node reaches, and members cannot see the type.
  usableNetworks.sort((a, b) => (Number(a.shared) - Number(b.shared)) * (mayBeOnNodes ? -1 : 1));
  const otherGroups = groups.filter(({ name }) => name !== 'default');
  const options: BootChoice['options'] = {
    imageId: images.filter(({ status }) => status === 'active').map((image) => [image.id, imageName(image)]),
    networkId: [...usableNetworks.map((each): Option => [each.id, labelOf(each)]), ['', 'None']],
    keyName: [...keys.map(({ keypair: { name } }): Option => [name, name]), ['', 'None']],
    securityGroupId: [['', 'default'], ...otherGroups.map((each): Option => [each.id, labelOf(each)])],
  };
  const chosenFor = (key: keyof Boot): string => {
    const [value = ''] = options[key].find(([each]) => each === chosen[key]) ?? options[key][0] ?? [];
    return value;
  };
  return {
    options,
    values: {
      imageId: chosenFor('imageId'),
      networkId: chosenFor('networkId'),
      keyName: chosenFor('keyName'),
      securityGroupId: chosenFor('securityGroupId'),
    },
    isLoaded: queries.every(({ data }) => data !== undefined),
    error: queries.find(({ error }) => error)?.error ?? undefined,
    choose: (key, value) => setChosen({ ...chosen, [key]: value }),
  };
}

export function BootFields({ boot }: { readonly boot: BootChoice }): ReactNode {
  const field = (key: keyof Boot): ReactNode => (
    <Select
      label={LABELS[key]}
      name={key}
      options={boot.options[key]}
      value={boot.values[key]}
      required={key === 'imageId'}
      hint={boot.isLoaded && boot.options[key].length === 0 ? 'There is none. Upload one first.' : undefined}
      onChange={({ target }) => boot.choose(key, target.value)}
    />
  );
  return (
    <>
      <div className="row">
        {field('imageId')}
        {field('networkId')}
      </div>
      <div className="row">
        {field('keyName')}
        {field('securityGroupId')}
      </div>
      <ErrorNote error={boot.error} />
    </>
  );
}
