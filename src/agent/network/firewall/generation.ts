import { run } from '../../programs.ts';

/** Neither Node.js nor `nft` can ask for it, so Perl sends the one netlink message, NFT_MSG_GETGEN. */
const READ_GENERATION = `
  my ($AF_NETLINK, $SOCK_RAW, $NETFILTER, $GETGEN, $NEWGEN, $REQUEST, $GEN_ID) = (16, 3, 12, 0xa10, 0xa0f, 1, 1);
  socket(my $socket, $AF_NETLINK, $SOCK_RAW, $NETFILTER) or die "$!\\n";
  send($socket, pack('L S S x12', 20, $GETGEN, $REQUEST), 0) or die "$!\\n";
  defined recv($socket, my $reply, 4096, 0) or die "$!\\n";
  my ($type, $attribute, $generation) = unpack('x4 S x16 S N', $reply);
  $type == $NEWGEN && $attribute == $GEN_ID or die "unexpected reply\\n";
  print $generation;
`;

/** The kernel's count of nftables transactions, by any program on any table. Undefined if it will not say. */
export function readGeneration(): Promise<number | undefined> {
  return run('perl', ['-e', READ_GENERATION]).then(Number, () => undefined);
}
