// The two things that a terminal can show: the session's shell, and the agent's own screen.
import type { TerminalEvent } from "agentapi-client";
import type { Terminal } from "@xterm/xterm";
import { follow } from "../lib/server";
import type { Live } from "../state/live";
import { attempt } from "../state/toasts";

export interface Link {
  type(keys: string): void;
  close(): void;
}

/** Keys keep their order: while one call is under way, the next ones gather. */
function typist(send: (keys: string) => Promise<unknown>) {
  let waiting = "";
  let busy = false;
  const drain = async () => {
    busy = true;
    try {
      while (waiting !== "") {
        const keys = waiting;
        waiting = "";
        await send(keys);
      }
    } finally {
      [busy, waiting] = [false, ""]; // after a failure, the rest would be typed out of context
    }
  };
  return (keys: string) => {
    waiting += keys;
    if (!busy) attempt(drain());
  };
}

// eslint-disable-next-line no-control-regex
const answerToQuery = /^\x1b(\[[?>]?[\d;]*(\$y|[Rcnt])$|[\]P].)/;

export function linkShell(live: Live, terminal: Terminal, run: string | undefined, onExit: (reason: string) => void): Link {
  const type = typist((data) => live.api.POST("/terminal/input", { body: { data } }));
  const resize = () => attempt(live.api.POST("/terminal/resize", { body: { cols: terminal.cols, rows: terminal.rows } }));
  // A program's query must get one answer: none from a replay, and none from a tab that only watches.
  let typedHere = false;
  terminal.onResize(resize);
  const close = follow<TerminalEvent>(live.api, {
    path: () => "/terminal",
    onOpen: () => {
      typedHere = false;
      terminal.reset();
      resize();
      if (run) type(`${run}\r`);
      run = undefined;
    },
    onEvents: (events) => {
      for (const { name, data } of events) {
        if (name === "output") {
          const bytes = Uint8Array.from(atob(data.data), (char) => char.charCodeAt(0));
          terminal.write(bytes);
        } else if (name === "exit") {
          close();
          onExit(data.reason);
        }
      }
    },
  });
  const forward = (keys: string) => {
    if (!answerToQuery.test(keys)) typedHere = true;
    else if (!typedHere || !document.hasFocus()) return;
    type(keys);
  };
  return { type: forward, close };
}

const wipe = "\x1b[0m\x1b[H\x1b[2J\x1b[3J";

export function linkScreen(live: Live, terminal: Terminal): Link {
  const close = follow<TerminalEvent>(live.api, {
    path: () => "/internal/screen?styled=1",
    onEvents: (events) => {
      const latest = events.findLast((event) => event.name === "screen");
      if (!latest) return;
      const { viewportY, baseY } = terminal.buffer.active;
      terminal.write(wipe + latest.data.screen, () =>
        viewportY < baseY ? terminal.scrollToLine(viewportY) : terminal.scrollToBottom(),
      );
    },
  });
  return { type: typist((content) => live.api.POST("/message", { body: { type: "raw", content } })), close };
}
