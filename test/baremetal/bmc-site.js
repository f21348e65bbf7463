import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { expect } from 'vitest';
import { openCloud } from '../support/cloud.js';
import { Rack } from './support.js';

/** A cloud for nodes with real drivers, which keeps its whole log so that a test can look for passwords in it. */
export async function openBmcSite() {
  const lines = [];
  const cloud = await openCloud({
    hosts: 0,
    log: pino({ level: 'trace' }, { write: (line) => lines.push(line) }),
  });
  const rack = new Rack(cloud.admin);
  const bootDevicePath = (name) => `/nodes/${name}/management/boot_device`;
  return {
    ...cloud,
    rack,
    enrol: (name, driver, info) => rack.api.ok('POST', '/nodes', { name, driver, driver_info: info }),
    setBootDevice: (name, choice) => rack.api.ok('PUT', bootDevicePath(name), choice),
    bootDevice: (name) => rack.api.ok('GET', bootDevicePath(name)),

    async expectHidden(...passwords) {
      const files = readdirSync(cloud.dataDir, { recursive: true })
        .map((name) => path.join(cloud.dataDir, name))
        .filter((file) => statSync(file).isFile());
      const places = [
        ['the log', lines.join('')],
        ['the list of nodes', JSON.stringify(await rack.list())],
        ...files.map((file) => [file, readFileSync(file, 'latin1')]),
      ];
      const leaks = places.filter(([, text]) => passwords.some((password) => text.includes(password)));
      expect(leaks.map(([place]) => place)).toEqual([]);
    },
  };
}
