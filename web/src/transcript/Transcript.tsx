import type { Session } from "agentapi-client";
import { useDeferredValue, useMemo } from "react";
import { wholeTurns } from "../state/conversation";
import { useConversation, useView } from "../state/live";
import { nameOf } from "../state/sessions";
import { Mark } from "../ui/Mark";
import { SearchBar } from "./Search";
import { turnMentions } from "./steps";
import { TurnList } from "./TurnList";

export function Transcript({ session }: { session: Session }) {
  const all = useConversation(({ turns }) => turns);
  const earlier = useConversation((conversation) => conversation.earlier);
  const epoch = useConversation((conversation) => conversation.epoch);
  const search = useView((view) => view.search);
  const query = useDeferredValue(search?.trim().toLowerCase() ?? "");
  const turns = useMemo(
    () => wholeTurns({ turns: all, earlier }).filter((turn) => query === "" || turnMentions(turn, query)),
    [all, earlier, query],
  );
  return (
    <>
      {search !== undefined && <SearchBar found={query ? turns.length : undefined} />}
      <div className="transcript">
        {turns.length > 0 ? (
          <TurnList key={`${epoch} ${query}`} turns={turns} query={query} />
        ) : query ? (
          <p className="empty">No task mentions that.</p>
        ) : session.nodeAway && !epoch ? (
          <p className="empty muted">The conversation is kept on {session.node}.</p>
        ) : (
          epoch && (
            <div className="empty">
              <Mark agent={session.runtime} />
              <h2>{nameOf(session.runtime)}</h2>
              <code>{session.worktree?.path ?? session.projectPath}</code>
            </div>
          )
        )}
      </div>
    </>
  );
}
