import type { ReactNode } from 'react';
import { path } from '../api/http.ts';
import { type Image, imageName, useImages } from '../api/image.ts';
import { mayChange, useSession } from '../api/session.ts';
import { type Action, deleting, opening } from '../ui/actions.tsx';
import { formatBytes } from '../ui/format.ts';
import { Page } from '../ui/layout.tsx';
import { Status } from '../ui/status.tsx';
import { type Column, LiveTable } from '../ui/table.tsx';
import { formatTime } from '../ui/time.ts';
import { UploadDialog } from './upload-dialog.tsx';

const COLUMNS: Column<Image>[] = [
  ['Name', imageName],
  ['Status', ({ status }) => <Status value={status} />],
  ['Format', (image) => image.disk_format],
  ['Size', ({ size }) => size !== null && formatBytes(size)],
  ['Visibility', ({ visibility }) => visibility],
  ['Made', (image) => formatTime(image.created_at)],
];

function deletion(image: Image): Action {
  const consequence = 'Servers that were made from it run on, but cannot be made anew from it.';
  return deleting(imageName(image), consequence, path`/image/v2/images/${image.id}`);
}

export function ImagesPage(): ReactNode {
  const session = useSession();
  return (
    <Page title="Images" actions={[opening('Upload an image', <UploadDialog />, true)]}>
      <LiveTable
        label="Images"
        query={useImages()}
        columns={COLUMNS}
        keyOf={({ id }) => id}
        nameOf={imageName}
        searchText={imageName}
        actionsOf={(image) => [mayChange(session, image.owner) && deletion(image)]}
        empty={{ title: 'No images', hint: 'A server boots from an image. Upload a raw or qcow2 disk.' }}
      />
    </Page>
  );
}
