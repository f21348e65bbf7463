import type { InnerLink } from './legs.ts';
import type { Space } from './space.ts';

/** Node.js has no packet sockets. Each frame goes twice, as a bridge port that has just come up may lose one. */
const SEND_FRAMES = `
  my ($AF_PACKET, $SOCK_RAW, $ifindex, @frames) = (17, 3, $ARGV[0], split(' ', <STDIN>));
  socket(my $socket, $AF_PACKET, $SOCK_RAW, 0) or die "cannot open a packet socket: $!\\n";
  for my $pause (0, 0.1) {
    select(undef, undef, undef, $pause);
    send($socket, pack('H*', $_), 0, pack('S n i x12', $AF_PACKET, 0x0806, $ifindex)) for @frames;
  }
`;

/** Sends gratuitous ARP, so that neighbours forget whichever MAC had these addresses before. */
export async function announce(
  space: Space,
  { ifindex, address: macAddress }: Pick<InnerLink, 'ifindex' | 'address'>,
  addresses: readonly string[],
): Promise<void> {
  if (addresses.length === 0) return;
  const mac = macAddress.replaceAll(':', '');
  const frames = addresses.map((address) => {
    const ip = Buffer.from(address.split('.').map(Number)).toString('hex');
    const ethernet = `ffffffffffff${mac}0806`;
    const requestForIpv4 = '0001080006040001';
    return `${ethernet}${requestForIpv4}${mac}${ip}000000000000${ip}`;
  });
  await space.run('perl', ['-e', SEND_FRAMES, '--', String(ifindex)], frames.join(' '));
}
