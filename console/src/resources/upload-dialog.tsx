import { type ReactNode, useEffect, useRef, useState } from 'react';
import { call, orElseDelete, path, upload } from '../api/http.ts';
import type { Image } from '../api/image.ts';
import { isOperator, useSession } from '../api/session.ts';
import { FormDialog } from '../ui/dialog.tsx';
import { Input, Tick } from '../ui/fields.tsx';
import type { Answers } from '../ui/form.ts';
import { formatBytes } from '../ui/format.ts';

/** Berth refuses an image that is not what it was declared as, and a file's name does not tell. */
async function formatOf(file: File): Promise<string> {
  return (await file.slice(0, 3).text()) === 'QFI' ? 'qcow2' : 'raw';
}

function warnOfLeaving(event: BeforeUnloadEvent): void {
  event.preventDefault();
}

export function UploadDialog(): ReactNode {
  const [progress, setProgress] = useState<{ sent: number; total: number }>();
  const [fileName, setFileName] = useState('');
  const underWay = useRef<AbortController>(null);
  useEffect(() => () => underWay.current?.abort(), []);

  const send = async (answers: Answers): Promise<void> => {
    const file = answers.file('file');
    underWay.current = new AbortController();
    const watching = {
      signal: underWay.current.signal,
      onProgress: (sent: number) => setProgress({ sent, total: file.size }),
    };
    const { id } = await call<Image>('POST', '/image/v2/images', {
      name: answers.optional('name') ?? fileName,
      disk_format: await formatOf(file),
      container_format: 'bare',
      visibility: answers.isTicked('public') ? 'public' : 'shared',
    });
    const url = path`/image/v2/images/${id}`;
    watching.onProgress(0);
    addEventListener('beforeunload', warnOfLeaving);
    try {
      await orElseDelete(url, () => upload('PUT', `${url}/file`, file, watching));
    } finally {
      removeEventListener('beforeunload', warnOfLeaving);
      setProgress(undefined);
    }
  };

  return (
    <FormDialog
      title="Upload an image"
      verb="Upload"
      done="The image is uploaded."
      isCancellable
      submit={send}
    >
      <Input
        label="File"
        name="file"
        type="file"
        hint="A raw or qcow2 disk image"
        required
        onChange={({ target }) => setFileName(target.files?.[0]?.name.replace(/\.\w+$/, '') ?? '')}
      />
      <Input label="Name" name="name" placeholder={fileName} maxLength={255} />
      {isOperator(useSession()) && <Tick label="Every project may use it" name="public" />}
      {progress && (
        <label className="field">
          {progress.sent < progress.total
            ? `${formatBytes(progress.sent)} of ${formatBytes(progress.total)}`
            : 'Checking the image…'}
          <progress value={progress.sent} max={progress.total} />
        </label>
      )}
    </FormDialog>
  );
}
