import { check } from './tasks.js';

/** Gives the id of a public image that simulated hardware boots. */
export async function uploadBlankImage(admin) {
  const fields = { disk_format: 'raw', container_format: 'bare', visibility: 'public' };
  const { id } = await admin.json('POST', '/image/v2/images', fields);
  const upload = await fetch(`${admin.url}/image/v2/images/${id}/file`, {
    method: 'PUT',
    headers: { 'x-auth-token': admin.headers['x-auth-token'], 'content-type': 'application/octet-stream' },
    body: new Uint8Array(4096),
  });
  check(upload.ok, `The upload failed: ${upload.status}`);
  return id;
}
