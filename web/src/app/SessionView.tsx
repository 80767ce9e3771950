import { reconnectNow, type Session } from "agentapi-client";
import { lazy, useEffect, useState } from "react";
import { Cards } from "../cards/Cards";
import { Composer } from "../composer/Composer";
import { Outbox } from "../composer/Outbox";
import { Queue } from "../composer/Queue";
import { CacheHint } from "../composer/Usage";
import { useKeys } from "../lib/hooks";
import { AwayContext, Live, LiveContext, useAway, useLive, useView } from "../state/live";
import { SubagentsContext, useSubagentList } from "../state/subagents";
import { Transcript } from "../transcript/Transcript";
import { Boundary } from "../ui/Boundary";
import { Activity, Away } from "./Activity";
import { Header, openSearch, toggleExplorer, toggleTerminal } from "./Header";
import { Notices } from "./Toasts";

const Explorer = lazy(() => import("../explorer/Explorer"));
const FileViewer = lazy(() => import("../files/FileViewer"));
const TerminalView = lazy(() => import("../terminal/TerminalView"));

interface Props {
  session: Session;
  toggleSidebar?: () => void;
}

function Workspace(props: Props) {
  const live = useLive();
  const explorer = useView((view) => view.explorer);
  const terminal = useView((view) => view.terminal);
  const file = useView((view) => view.file);
  const away = useAway();
  useEffect(() => {
    if (!away) reconnectNow();
  }, [away]);
  useKeys((event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    // The browser's own search would see only the tasks in view. A terminal keeps its keys.
    const ours = !event.shiftKey && !event.altKey && !(event.target as Element).closest(".xterm, .modal:not(.sheet)");
    const act = event.code === "Backquote" ? toggleTerminal : ours && { k: toggleExplorer, f: openSearch }[event.key];
    if (!act) return;
    event.preventDefault();
    act(live);
  });
  return (
    <SubagentsContext value={useSubagentList()}>
      <main>
        <Header {...props} />
        {terminal ? (
          <Boundary>
            <TerminalView run={terminal.run} />
          </Boundary>
        ) : (
          <>
            <Transcript session={props.session} />
            <div className="dock">
              <div className="stack">
                <Notices />
                <CacheHint />
                <Queue />
                <Outbox />
              </div>
              <Boundary>
                <div className="asking" inert={away}>
                  <Cards />
                </div>
                {away ? <Away machine={props.session.node} /> : <Activity />}
              </Boundary>
              <Composer held={away} />
            </div>
          </>
        )}
      </main>
      <Boundary>{explorer && <Explorer tab={explorer} session={props.session} />}</Boundary>
      <Boundary>{file && <FileViewer key={file.path} file={file} />}</Boundary>
    </SubagentsContext>
  );
}

export function SessionView({ slot, ...props }: Props & { slot: string }) {
  const [live] = useState(() => new Live(props.session.id, slot));
  useEffect(() => live.start(), [live]);
  return (
    <LiveContext value={live}>
      <AwayContext value={!!props.session.nodeAway}>
        <Workspace {...props} />
      </AwayContext>
    </LiveContext>
  );
}
