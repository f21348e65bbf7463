// Leads the connections that its parent accepts to an address that only this program's namespace can reach.
import { connect } from 'node:net';
import { pipeline } from 'node:stream';

const [host, port] = process.argv.slice(2);

process.on('message', (_, socket) => pipeline(socket, connect({ host, port }), socket, () => undefined));
