import type { Netboot } from '../../../protocol/index.ts';
import { checkedAddress } from '../checked.ts';
import type { BootFiles } from './boot-files.ts';
import { quoted } from './values.ts';

/** The tag of the clients that have no port. */
export const UNKNOWN = '!known';

/** Tells clients apart. iPXE sends option 175, and the architectures 7 and 9 are both x86-64 UEFI. */
export const FIRMWARE_TAGS = [
  'dhcp-vendorclass=set:pxe,PXEClient',
  'dhcp-match=set:ipxe,175',
  'dhcp-match=set:bios,option:client-arch,0',
  'dhcp-match=set:uefi,option:client-arch,7',
  'dhcp-match=set:uefi,option:client-arch,9',
];

/** Hands PXE firmware iPXE, and iPXE its script. Any other client is offered no file. */
export function bootLines(tag: string, { scriptUrl, fileServer }: Netboot, files: BootFiles): string[] {
  if (!/^https?:\/\/[!-~]{1,240}$/.test(scriptUrl)) {
    throw new Error(`${JSON.stringify(scriptUrl)} is not a URL that DHCP can carry.`);
  }
  const server = checkedAddress(fileServer);
  return [
    `dhcp-boot=tag:${tag},tag:ipxe,${quoted(scriptUrl)},,${server}`,
    `dhcp-boot=tag:${tag},tag:!ipxe,tag:bios,${files.bios},,${server}`,
    `dhcp-boot=tag:${tag},tag:!ipxe,tag:uefi,${files.uefi},,${server}`,
  ];
}
