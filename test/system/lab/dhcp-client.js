import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';

/** The `name=value` lines that a DHCP client's script has printed. */
export function variables(output) {
  return Object.fromEntries([...output.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
}

/** BusyBox's client, on the `eth0` of a lab's machines. It prints what it is offered, and configures nothing. */
export class DhcpClient {
  constructor(lab) {
    this.script = lab.path('print-lease');
    this.command = ['busybox', 'udhcpc', '-i', 'eth0', '-f', '-s', this.script, '-T', '1'];
    writeFileSync(this.script, '#!/bin/sh\necho "event=$1"\nenv\necho end=\n', { mode: 0o755 });
  }

  async lease(machine, ...flags) {
    return variables(await machine.run([...this.command, '-q', '-n', '-t', '10', ...flags]));
  }

  expectNoLease(machine, ...flags) {
    return expect(machine.run([...this.command, '-q', '-n', '-t', '1', ...flags])).rejects.toThrow(
      'no lease',
    );
  }
}
