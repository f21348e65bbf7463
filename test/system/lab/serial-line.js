// Joins a machine's serial port to its BMC. QEMU comes and goes with the power, while ipmi_sim wants a lasting peer.
import { createServer } from 'node:net';

const ends = {};

function serve(own, other) {
  return createServer({ noDelay: true }, (socket) => {
    ends[own] = socket;
    socket.on('data', (bytes) => ends[other]?.writable && ends[other].write(bytes));
    socket.on('error', () => socket.destroy());
  });
}

serve('machine', 'bmc').listen(process.argv[2], () => {
  const forBmc = serve('bmc', 'machine').listen(0, '127.0.0.1', () => process.send(forBmc.address().port));
});
