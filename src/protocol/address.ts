import ipaddr from 'ipaddr.js';

/** The number that a valid IPv4 or IPv6 address stands for. Both ends of the channel must read it alike. */
export function addressValue(address: string): bigint {
  // ipaddr.js alone would take ::1.2.3.4, which is ::102:304, for ::ffff:1.2.3.4.
  const plain = address.includes(':') ? new URL(`http://[${address}]`).hostname.slice(1, -1) : address;
  return BigInt(`0x${Buffer.from(ipaddr.parse(plain).toByteArray()).toString('hex')}`);
}
