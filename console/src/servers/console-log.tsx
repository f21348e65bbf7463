import { type ReactNode, useLayoutEffect, useRef } from 'react';
import { serverPath } from '../api/compute.ts';
import { call } from '../api/http.ts';
import { useLive } from '../api/queries.ts';
import { Scroller } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';

const LINES = 2000;
/** Colours and cursor moves, with or without the escape that Nova's API strips. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: that is what they begin with
const TERMINAL_CODES = /\x1b\[[0-9;?]*[a-zA-Z]|\[[0-9;]+m/g;

/** It follows the end, unless the reader has scrolled away from it. */
function Tail({ text }: { readonly text: string }): ReactNode {
  const box = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (text && isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  return (
    <Scroller
      ref={box}
      label="Console log"
      className="screen"
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
      }}
    >
      <pre>{text}</pre>
    </Scroller>
  );
}

export function ConsoleLog({ id }: { readonly id: string }): ReactNode {
  const log = useLive(['console log', id], () =>
    call<{ output: string }>('POST', `${serverPath(id)}/action`, {
      'os-getConsoleOutput': { length: LINES },
    }),
  );
  return (
    <Loaded query={log}>
      {({ output }) =>
        output ? (
          <Tail text={output.replace(TERMINAL_CODES, '')} />
        ) : (
          <Empty title="The log is empty" hint="The server has written nothing to its serial port." />
        )
      }
    </Loaded>
  );
}
