export * from './address.ts';
export * from './channel.ts';
export * from './dhcp-options.ts';
export * from './guest.ts';
export * from './host.ts';
export * from './messages.ts';
export * from './network.ts';
