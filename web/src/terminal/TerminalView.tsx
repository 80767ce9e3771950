import type { Terminal } from "@xterm/xterm";
import { ArrowLeft } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useConversation, useLive } from "../state/live";
import { WebLink } from "../text/Markdown";
import { Button, CopyButton } from "../ui/Button";
import { lastLink, openEmulator } from "./emulator";
import { forApplication, type Held, KeyBar, modified } from "./KeyBar";
import { type Link, linkScreen, linkShell } from "./links";

/** run is a command to type into the shell. */
export default function TerminalView({ run }: { run?: string }) {
  const live = useLive();
  const columns = useConversation(({ status }) => status?.terminal_columns);
  const host = useRef<HTMLDivElement>(null);
  const open = useRef<{ terminal: Terminal; link: Link }>(null);
  const [held, hold] = useState<Held>({});
  const [address, setAddress] = useState<string>();
  const [exit, setExit] = useState<string>();
  const [shells, setShells] = useState(0);

  const type = (keys: string) => {
    open.current?.link.type(modified(keys, held));
    hold({});
  };
  const onData = useEffectEvent(type);
  const press = (keys: string) => type(open.current?.terminal.modes.applicationCursorKeysMode ? forApplication(keys) : keys);

  useEffect(() => {
    const { terminal, close } = openEmulator(host.current!, columns);
    const link = columns ? linkScreen(live, terminal) : linkShell(live, terminal, shells === 0 ? run : undefined, setExit);
    open.current = { terminal, link };
    terminal.onData((keys) => onData(keys));
    terminal.onWriteParsed(() => setAddress(lastLink(terminal)));
    terminal.focus();
    return () => {
      link.close();
      close();
    };
  }, [live, columns, run, shells]);

  return (
    <section className="terminal-view" aria-label={columns ? "The agent’s terminal" : "Shell"}>
      <div className="bar">
        <Button tone="quiet" title="Ctrl+`" onClick={() => live.view.patch({ terminal: undefined })}>
          <ArrowLeft /> Chat <kbd aria-hidden>Ctrl `</kbd>
        </Button>
        <span className="grow clip">{address && <WebLink href={address}>{address}</WebLink>}</span>
        {address && <CopyButton text={address} label="Copy the address" />}
      </div>
      <div className="glass">
        <div ref={host} />
      </div>
      {exit && (
        <div className="strip" role="alert">
          <span className="grow">{exit}</span>
          <Button
            autoFocus
            onClick={() => {
              setExit(undefined);
              setShells(shells + 1);
            }}
          >
            Start a new shell
          </Button>
        </div>
      )}
      <KeyBar held={held} hold={hold} press={press} />
    </section>
  );
}
