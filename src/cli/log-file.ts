import { fstatSync, writeSync } from 'node:fs';
import { type DestinationStream, destination } from 'pino';

/** A log whose disk is full loses lines, and says how many once there is room. It never stops the work that it tells of. */
function forgivingFile(descriptor: number): DestinationStream {
  let lostLines = 0;
  const wasWritten = (text: string): boolean => {
    try {
      return writeSync(descriptor, text) === Buffer.byteLength(text);
    } catch {
      return false;
    }
  };
  const noteOfLoss = (): string => {
    const time = new Date().toISOString();
    const note = {
      level: 'error',
      time,
      lostLines,
      msg: 'The log could not be written, as when its disk is full',
    };
    // The break ends a line that was cut short.
    return `\n${JSON.stringify(note)}\n`;
  };
  return {
    write(line) {
      if (lostLines > 0 && wasWritten(noteOfLoss())) lostLines = 0;
      if (lostLines > 0 || !wasWritten(line)) lostLines++;
    },
  };
}

/** Where the lines of a log go. Pino's own way throws from the call that logs if a file has no room. */
export function logDestination(descriptor: number): DestinationStream {
  if (fstatSync(descriptor).isFile()) return forgivingFile(descriptor);
  return destination({ dest: descriptor, sync: true });
}
