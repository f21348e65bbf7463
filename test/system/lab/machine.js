import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { becomesReady, killChild } from './lab.js';

const CHASSIS = fileURLToPath(new URL('chassis.sh', import.meta.url));
const SERIAL_LINE = fileURLToPath(new URL('serial-line.js', import.meta.url));
const OVMF = '/usr/share/OVMF';

const BMC_BOARD = `
mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
mc_enable 0x20
`;

let nextBmcPort = 6230;

/**
 * A bare-metal machine: QEMU behind `ipmi_sim`. It starts powered off, and closing the lab ends it.
 *
 *     const machine = await Machine.start(site, 'n1', {
 *       namespace: rack,
 *       nics: [{ mac: '52:54:00:00:00:01', tap: 'n1-eth0' }],
 *       bmc: { namespace: site.office },
 *     });
 *     rack.ip('link set n1-eth0 master br0');
 *
 * `ipmi_sim` does not pass on whether a boot device is for one boot, so each lasts until the next is set.
 */
export class Machine {
  #dir;
  #options;
  #bmcProcess;
  #serialLine;
  #serialPort;

  /**
   * - `namespace` gets QEMU and the taps of `nics`, which are made here. The default is the lab's office.
   * - Each of `nics` may have more `properties` of QEMU's device, such as `romfile=`.
   * - `firmware` is `bios` or `uefi`.
   * - Each of `disks` is `{ sizeMib }` for an empty one, or `{ file }` for a raw file, and may have a `serial`.
   * - `bmc` may have `namespace` (by default the machine's), an `address` that exists there, `port`, `username`
   *   and `password`.
   */
  static async start(lab, name, options = {}) {
    const machine = new Machine(lab, name, options);
    await machine.#startSerialLine();
    await machine.startBmc();
    return machine;
  }

  constructor(lab, name, options) {
    const { namespace = lab.office, disks = [{ sizeMib: 64 }], nics = [], bmc } = options;
    this.name = name;
    this.namespace = namespace;
    this.nics = nics;
    this.bmc = {
      namespace,
      address: '127.0.0.1',
      port: nextBmcPort++,
      username: 'admin',
      password: 'bmc-Secret-42',
      ...bmc,
    };
    this.#options = { firmware: 'bios', memoryMib: 256, ...options };
    this.#dir = lab.path(`machine-${name}`);
    mkdirSync(this.#path('bmc'), { recursive: true });
    this.disks = disks.map((disk, index) => ({
      serial: `${name}-disk${index}`,
      ...disk,
      file: disk.file ?? this.#makeDisk(index, disk),
    }));
    for (const { tap } of nics) {
      namespace.ip(`tuntap add ${tap} mode tap`);
      namespace.ip(`link set ${tap} up`);
    }
    this.#writeChassis();
  }

  /** For a node of the `ipmi` driver. */
  get driverInfo() {
    const { address, port, username, password } = this.bmc;
    return { ipmi_address: address, ipmi_port: port, ipmi_username: username, ipmi_password: password };
  }

  isOn() {
    return existsSync(this.#path('qemu.pid'));
  }

  /** Works the switch on the machine itself, so that nobody is told. */
  setPower(isOn) {
    execFileSync(CHASSIS, [this.#dir, 'set', 'power', isOn ? '1' : '0']);
  }

  /** What was tried first, `pxe` or `disk`, each time that the power came on. */
  boots() {
    return this.#read('boots').split('\n').filter(Boolean);
  }

  /** All that it has written to its serial port, over every boot. */
  serialLog() {
    return this.#read('serial.log');
  }

  /** For `afterEach`. */
  explainFailure({ task }) {
    if (task.result.state !== 'fail') return;
    const parts = [this.#bmcProcess.output, this.#read('qemu.log'), this.serialLog().slice(-4000)];
    console.error(`${this.name}:\n${parts.join('\n')}`);
  }

  async startBmc() {
    const { namespace, address, port } = this.bmc;
    writeFileSync(this.#path('lan.conf'), this.#bmcSettings());
    writeFileSync(this.#path('board.emu'), BMC_BOARD);
    const files = ['-c', this.#path('lan.conf'), '-f', this.#path('board.emu'), '-s', this.#path('bmc')];
    this.#bmcProcess = namespace.spawn(['ipmi_sim', ...files, '-n']);
    await becomesReady(this.#bmcProcess, async () =>
      expect(await namespace.run(['ss', '-Hlun'])).toContain(`${address}:${port} `),
    );
  }

  /** The machine runs on. */
  stopBmc() {
    return killChild(this.#bmcProcess);
  }

  async stop() {
    await this.stopBmc();
    this.setPower(false);
    await killChild(this.#serialLine);
    for (const { tap } of this.nics) this.namespace.ip(`link delete ${tap}`);
  }

  async #startSerialLine() {
    const command = [process.execPath, SERIAL_LINE, this.#path('serial.sock')];
    this.#serialLine = this.bmc.namespace.spawn(command, { ipc: true });
    [this.#serialPort] = await once(this.#serialLine, 'message');
  }

  #bmcSettings() {
    const { address, port, username, password } = this.bmc;
    const levels = ['callback', 'user', 'operator', 'admin'];
    return `
name "${this.name}"
set_working_mc 0x20
startlan 1
  addr ${address} ${port}
  priv_limit admin
  ${levels.map((level) => `allowed_auths_${level} md5`).join('\n  ')}
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "${CHASSIS} ${this.#dir}"
sol "tcp:127.0.0.1:${this.#serialPort}" 115200
user 2 true "${username}" "${password}" admin 10 md5
`;
  }

  #writeChassis() {
    execFileSync('mkfifo', [this.#path('monitor.in')]);
    writeFileSync(this.#path('monitor.out'), '');
    writeFileSync(this.#path('boot'), 'default\n');
    if (this.#options.firmware === 'uefi') copyFileSync(`${OVMF}/OVMF_VARS_4M.fd`, this.#path('vars.fd'));
    for (const first of ['pxe', 'disk']) {
      const command = ['ip', 'netns', 'exec', this.namespace.name, ...this.#qemuCommand(first)];
      writeFileSync(this.#path(`${first}.command`), command.join('\n'));
    }
  }

  #qemuCommand(first) {
    const [nicOrder, diskOrder] = first === 'pxe' ? [1, 100] : [100, 1];
    const uefi = [
      ['-machine', 'q35'],
      ['-drive', `if=pflash,format=raw,readonly=on,file=${OVMF}/OVMF_CODE_4M.fd`],
      ['-drive', `if=pflash,format=raw,file=${this.#path('vars.fd')}`],
    ];
    const line = `path=${this.#path('serial.sock')},logfile=${this.#path('serial.log')},logappend=on`;
    return [
      ['qemu-system-x86_64', '-accel', 'tcg', '-m', this.#options.memoryMib],
      ['-nodefaults', '-display', 'none', '-daemonize', '-pidfile', this.#path('qemu.pid')],
      // Without a screen, SeaBIOS and iPXE write to the serial port.
      this.#options.firmware === 'uefi' ? uefi : ['-machine', 'pc,graphics=off'],
      ['-chardev', `socket,id=serial,${line}`, '-serial', 'chardev:serial'],
      ['-monitor', `pipe:${this.#path('monitor')}`, '-device', 'virtio-rng-pci'],
      this.disks.map(({ file, serial }, index) => [
        ['-drive', `if=none,id=disk${index},format=raw,discard=unmap,file=${file}`],
        ['-device', `virtio-blk-pci,drive=disk${index},serial=${serial},bootindex=${diskOrder + index}`],
      ]),
      this.nics.map(({ mac, tap, properties = [] }, index) => [
        ['-netdev', `tap,id=nic${index},ifname=${tap},script=no,downscript=no`],
        [
          '-device',
          [`virtio-net-pci,netdev=nic${index},mac=${mac},bootindex=${nicOrder + index}`, ...properties].join(
            ',',
          ),
        ],
      ]),
    ].flat(Number.POSITIVE_INFINITY);
  }

  #makeDisk(index, { sizeMib }) {
    const file = this.#path(`disk${index}.raw`);
    writeFileSync(file, '');
    truncateSync(file, sizeMib * 2 ** 20);
    return file;
  }

  #path(name) {
    return path.join(this.#dir, name);
  }

  #read(name) {
    return existsSync(this.#path(name)) ? readFileSync(this.#path(name), 'latin1') : '';
  }
}
