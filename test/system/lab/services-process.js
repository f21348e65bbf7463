// Holds a host's network services inside a network namespace, and syncs them when the test says so.
import pino from 'pino';
import { chooseAccounts } from '../../../dist/agent/accounts.js';
import { openServices } from '../../../dist/agent/network/services.js';
import { applyNetworkUpdate, emptyNetworkState } from '../../../dist/protocol/network.js';

const services = openServices({ dir: process.argv[2], accounts: chooseAccounts(undefined), log: pino() });

process.on('message', async ({ changes, bridges }) => {
  const state = emptyNetworkState();
  applyNetworkUpdate(state, { sequence: 0, changes });
  const reports = [];
  for (const service of services) reports.push(...(await service.sync(state, new Map(bridges))));
  process.send(reports);
});
