import { conflict } from '../platform/index.ts';
import type { Provider } from './model.ts';

/** Berth changes what it made for its hosts and servers; the Placement API changes the rest. */
export type Writer = 'berth' | 'api';

export function checkProviderWriter(provider: Provider, writer: Writer): void {
  if (provider.managed && writer === 'api') {
    throw conflict(
      `Resource provider ${provider.id} belongs to a host, and goes when its service is deleted.`,
    );
  }
}

export function checkConsumerWriter(consumer: { id: string; managed: number }, writer: Writer): void {
  if (consumer.managed === 1 && writer === 'api') {
    throw conflict(`Consumer ${consumer.id} is managed by Berth, and changes only with its server.`);
  }
}
