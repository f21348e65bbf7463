import { pino } from 'pino';

/** A process's log goes into the trace. No fault that is staged here is a reason to log an error. */
export function logOf(process, trace) {
  const write = (line) => {
    const { level, err, ...fields } = JSON.parse(line);
    trace.note(`${process.name} logs ${JSON.stringify({ ...fields, error: err?.message })}`);
    if (level < pino.levels.values.error || fields.msg === 'Cannot bring a guest back') return;
    process.kernel.fail(new Error(`${process.name} logged an error: ${fields.msg}\n${err?.stack ?? line}`));
  };
  return pino({ level: 'warn', base: null, timestamp: false }, { write });
}
