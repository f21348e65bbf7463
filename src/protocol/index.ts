export * from './channel.ts';
export * from './guest.ts';
export * from './host.ts';
export * from './messages.ts';
