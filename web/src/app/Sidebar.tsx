import type { Session } from "agentapi-client";
import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Virtualizer } from "virtua";
import { FleetList, FleetTotals } from "../fleet/FleetList";
import { useStore } from "../lib/store";
import { about, machines, sessionFits } from "../state/sessions";
import { IconButton } from "../ui/Button";
import { offerNewSession } from "./NewSession";
import { SessionRow } from "./SessionRow";

const groupOf = (session: Session) => (session.attention ? "Needs you" : session.status === "running" ? "Working" : "Recent");

export interface ListProps {
  sessions: Session[];
  /** In lower case. */
  query: string;
  current?: string;
  onChosen?: () => void;
}

function SessionList({ sessions, query, current, onChosen }: ListProps) {
  const shown = sessions.filter((session) => sessionFits(session, query));
  return (
    <Virtualizer data={shown}>
      {(session, i) => (
        <div key={session.id}>
          {(i === 0 || groupOf(shown[i - 1]!) !== groupOf(session)) && <h2 className="caption">{groupOf(session)}</h2>}
          <SessionRow session={session} current={session.id === current} onChosen={onChosen} />
        </div>
      )}
    </Virtualizer>
  );
}

const fewRows = 7;

export function Sidebar({ sessions, current, onClose }: { sessions: Session[]; current?: string; onClose?: () => void }) {
  const [filter, setFilter] = useState("");
  const hub = useStore(about)?.hub;
  const rows = useStore(machines).length + sessions.length;
  const List = hub ? FleetList : SessionList;
  return (
    <nav className={hub ? "sidebar fleet" : "sidebar"} aria-label="Sessions">
      <div className="bar">
        <b className="grow">{hub ? "Fleet" : "Sessions"}</b>
        <IconButton icon={Plus} label="New session" onClick={() => offerNewSession()} />
        {onClose && <IconButton icon={X} label="Close" data-first onClick={onClose} />}
      </div>
      {(rows > fewRows || filter) && (
        <input
          type="search"
          aria-label={hub ? "Filter the machines and sessions" : "Filter the sessions"}
          placeholder="Filter"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      <div className="scroller">
        <List sessions={sessions} query={filter.trim().toLowerCase()} current={current} onChosen={onClose} />
      </div>
      {hub && <FleetTotals />}
    </nav>
  );
}
