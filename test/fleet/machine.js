import { readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { Journal, runAgent, SIMULATED_HOST, SimulatedDriver } from '../../src/agent/index.ts';
import { startCloud } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';

export const tokenFor = async (admin, host) =>
  (await admin.berth.ok('POST', '/join-tokens', { join_token: { host } })).join_token.token;

/** A machine whose agent dials in over a real WebSocket, and which downloads its images. */
export async function machine(origin, overrides = {}) {
  const stateDir = overrides.stateDir ?? (await storageForTest()).dataDir;
  const journal = new Journal(path.join(stateDir, 'hardware.jsonl'));
  const guests = journal.shelf('guests');
  const self = { stateDir, guests, report: SIMULATED_HOST, downloads: [], starts: [] };

  class DownloadingDriver extends SimulatedDriver {
    async describeHost() {
      return self.report;
    }
    async start(spec, signal) {
      self.starts.push(spec.id);
      await super.start(spec, signal);
    }
    async destroy(spec) {
      if (self.failsDestroys) throw new Error('The disk is busy.');
      await super.destroy(spec);
    }
    async snapshot(_spec, pipe) {
      await pipeline(Readable.from([self.disk]), await pipe('image'));
    }
    async create(spec, signal) {
      if (self.failure) throw new Error(self.failure);
      self.spec = spec;
      self.downloads.push(await buffer(await this.images(spec.image.id, signal)));
      await super.create(spec, signal);
    }
  }
  self.start = (joinToken) =>
    new Promise((resolve, reject) => {
      const controller = new AbortController();
      const openDriver = async (images) => Object.assign(new DownloadingDriver(guests, 0), { images });
      const options = {
        server: origin,
        joinToken,
        stateDir,
        openDriver,
        log: pino({ level: 'silent' }),
        onWelcome: resolve,
        ...overrides,
      };
      // All of these agents share one process, which would otherwise look like the directory's holder.
      rmSync(path.join(stateDir, 'agent.lock'), { force: true });
      self.ended = runAgent(options, controller.signal).catch((error) => error);
      self.ended.then(reject);
      self.stop = () => {
        controller.abort();
        return self.ended;
      };
      onTestFinished(self.stop);
    });
  self.secret = () => JSON.parse(readFileSync(path.join(stateDir, 'credential.json'), 'utf8')).secret;
  return self;
}

export async function twoMachines() {
  const cloud = await startCloud({ hosts: 0 });
  const [first, second] = [await machine(cloud.origin), await machine(cloud.origin)];
  await first.start(await tokenFor(cloud.admin, 'rack-1'));
  await second.start(await tokenFor(cloud.admin, 'rack-2'));
  return { ...cloud, first, second };
}
