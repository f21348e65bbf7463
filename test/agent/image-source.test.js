import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ControlPlaneClient } from '../../src/agent/control-plane-client.ts';
import { imagesFrom } from '../../src/agent/image-source.ts';

/** Downloads from a control plane that gives each of these replies in turn. */
async function download(...replies) {
  const server = createServer((_request, response) => replies.shift()(response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const images = imagesFrom(new ControlPlaneClient(`http://127.0.0.1:${server.address().port}`, 'secret'));
  return buffer(await images('id', new AbortController().signal));
}

test('a download survives a control plane that dies in its middle', async () => {
  const bytes = randomBytes(500_000);
  const received = await download(
    (response) =>
      response
        .writeHead(200, { 'content-length': bytes.length })
        .write(bytes.subarray(0, 200_001), () => response.destroy()),
    (response) => response.writeHead(503).end(),
    (response) => response.end(bytes),
  );
  expect(received.equals(bytes)).toBe(true);
});

test('a refusal ends it, with the reason', async () => {
  const gone = (response) =>
    response.writeHead(404).end(JSON.stringify({ error: { message: 'It is gone.' } }));
  await expect(download(gone)).rejects.toThrow('It is gone.');
});
