import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import '@xterm/xterm/css/xterm.css';

/** Well below the most that Berth takes in one message. */
const BYTES_PER_MESSAGE = 64 * 1024;

export interface TerminalEvents {
  onOpen(): void;
  onClose(): void;
  /** The terminal takes Tab, so the keyboard needs another way out. */
  onLeave(): void;
}

/** Joins a terminal in the element to a serial console. It gives the function that ends both. */
export function openTerminal(element: HTMLElement, url: string, events: TerminalEvents): () => void {
  const { fontFamily, backgroundColor: background, color: foreground } = getComputedStyle(element);
  const terminal = new Terminal({
    fontFamily,
    fontSize: 14,
    screenReaderMode: true,
    theme: { background, foreground },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  const sizes = new ResizeObserver(() => fit.fit());
  sizes.observe(element);
  terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => {
    const isLeaving = key === 'Escape' && shiftKey;
    if (isLeaving) events.onLeave();
    return !isLeaving;
  });

  // The address names the origin that Berth is known under, which need not be this page's.
  const { pathname, search } = new URL(url);
  const socket = new WebSocket(location.origin.replace(/^http/, 'ws') + pathname + search, 'binary');
  socket.binaryType = 'arraybuffer';
  socket.onmessage = ({ data }) => terminal.write(new Uint8Array(data));
  socket.onclose = events.onClose;
  socket.onopen = () => {
    terminal.focus();
    events.onOpen();
  };
  terminal.onData((text) => {
    const bytes = new TextEncoder().encode(text);
    for (let at = 0; at < bytes.length && socket.readyState === WebSocket.OPEN; at += BYTES_PER_MESSAGE) {
      socket.send(bytes.subarray(at, at + BYTES_PER_MESSAGE));
    }
  });

  return () => {
    socket.onclose = null;
    socket.onmessage = null;
    socket.close();
    sizes.disconnect();
    terminal.dispose();
  };
}
