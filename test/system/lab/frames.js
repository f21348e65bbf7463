// Ethernet frames, in hexadecimal. Each ends with a label by which a test knows it again.
import ipaddr from 'ipaddr.js';

export const BROADCAST = 'ff:ff:ff:ff:ff:ff';

const word = (number) => number.toString(16).padStart(4, '0');
const bytesOf = (address) => Buffer.from(ipaddr.parse(address).toByteArray()).toString('hex');
const plain = (mac) => mac.replaceAll(':', '');
export const labelOf = (text) => Buffer.from(`<${text}>`.padEnd(48)).toString('hex');

function checksum(hex) {
  const sum = hex.match(/..../g).reduce((total, digits) => total + Number.parseInt(digits, 16), 0);
  return word(0xffff - (sum % 0xffff));
}

export function ethernet(from, to, body) {
  return plain(to) + plain(from) + body;
}

export function arp(mac, address, label) {
  return `08060001080006040001${plain(mac)}${bytesOf(address)}${'0'.repeat(20)}${labelOf(label)}`;
}

function ipv6(from, to, protocol, body) {
  return `86dd60000000${word(body.length / 2)}${protocol}ff${bytesOf(from)}${bytesOf(to)}${body}`;
}

export function udp([from, fromPort], [to, toPort], label) {
  const body = `${word(fromPort)}${word(toPort)}${word(8 + 48)}0000${labelOf(label)}`;
  if (from.includes(':')) return ipv6(from, to, '11', body);
  const header = (sum) => `4500${word(20 + body.length / 2)}000000004011${sum}${bytesOf(from)}${bytesOf(to)}`;
  return `0800${header(checksum(header('0000')))}${body}`;
}

export function icmpv6(from, to, type, target, label) {
  const body = (sum) => `${type.toString(16)}00${sum}00000000${bytesOf(target)}${labelOf(label)}`;
  const pseudoHeader = `${bytesOf(from)}${bytesOf(to)}${word(body('0000').length / 2)}003a`;
  return ipv6(from, to, '3a', body(checksum(pseudoHeader + body('0000'))));
}

export function labelsIn(frames) {
  return frames.flatMap(
    (frame) => /<([a-z][a-zA-Z0-9 -]{3,})> {2}/.exec(Buffer.from(frame, 'hex').toString('latin1'))?.[1] ?? [],
  );
}
