import type { Session } from "agentapi-client";
import { Ellipsis, GitFork, Pencil, Plus, Tag, Trash2, X } from "lucide-react";
import { type MouseEvent, useState } from "react";
import { Virtualizer } from "virtua";
import { baseName, clock } from "../lib/format";
import { addressOf, choose, nameOf, titleOf } from "../state/sessions";
import { attempt } from "../state/toasts";
import { IconButton } from "../ui/Button";
import { Mark } from "../ui/Mark";
import { Menu, MenuItem, MenuLine } from "../ui/Menu";
import { offerNewSession } from "./NewSession";
import { forkSession, offerDelete, offerRename, offerTag } from "./sessionActions";

const reasons = { login: "Needs a login", request: "Needs an answer", limit: "Usage limit", exited: "Agent stopped" };

const groupOf = (session: Session) => (session.attention ? "Needs you" : session.status === "running" ? "Working" : "Recent");

function Standing({ session }: { session: Session }) {
  if (session.attention) return <span className="state warn">{reasons[session.attention]}</span>;
  if (session.status === "running") return <span className="state busy">{session.waitingFor ? "Waiting" : "Working"}</span>;
  return session.status === "error" ? <span className="state bad">Failed</span> : <span>{clock(session.updatedAt)}</span>;
}

function Row({ session, current, onChosen }: { session: Session; current: boolean; onChosen?: () => void }) {
  const onClick = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(session.id);
    onChosen?.();
  };
  return (
    <div className="session">
      <a
        href={addressOf(session.id)}
        aria-current={current ? "page" : undefined}
        title={nameOf(session.runtime)}
        onClick={onClick}
      >
        <Mark agent={session.runtime} />
        <span className="clip">{titleOf(session)}</span>
        <small>
          <Standing session={session} />
          <span className="clip">{session.worktree?.branch ?? baseName(session.projectPath)}</span>
          {session.tag && <span className="chip clip">{session.tag}</span>}
        </small>
      </a>
      <Menu button={<IconButton icon={Ellipsis} label={`Menu of ${titleOf(session)}`} />}>
        <MenuItem icon={Pencil} run={() => offerRename(session)}>
          Rename…
        </MenuItem>
        <MenuItem icon={Tag} run={() => offerTag(session)}>
          Tag…
        </MenuItem>
        <MenuItem icon={GitFork} run={() => attempt(forkSession(session.id))}>
          Fork
        </MenuItem>
        <MenuLine />
        <MenuItem icon={Trash2} danger run={() => offerDelete(session)}>
          Delete…
        </MenuItem>
      </Menu>
    </div>
  );
}

const fewSessions = 7;

export function Sidebar({ sessions, current, onClose }: { sessions: Session[]; current?: string; onClose?: () => void }) {
  const [filter, setFilter] = useState("");
  const fits = (session: Session) =>
    [titleOf(session), session.tag, session.projectPath, session.runtime]
      .join("\n")
      .toLowerCase()
      .includes(filter.trim().toLowerCase());
  const shown = sessions.filter(fits);
  return (
    <nav className="sidebar" aria-label="Sessions">
      <div className="bar">
        <b className="grow">Sessions</b>
        <IconButton icon={Plus} label="New session" onClick={offerNewSession} />
        {onClose && <IconButton icon={X} label="Close" data-first onClick={onClose} />}
      </div>
      {(sessions.length > fewSessions || filter) && (
        <input
          type="search"
          aria-label="Filter the sessions"
          placeholder="Filter"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      <div className="scroller">
        <Virtualizer data={shown}>
          {(session, i) => (
            <div key={session.id}>
              {(i === 0 || groupOf(shown[i - 1]!) !== groupOf(session)) && <h2 className="caption">{groupOf(session)}</h2>}
              <Row session={session} current={session.id === current} onChosen={onClose} />
            </div>
          )}
        </Virtualizer>
      </div>
    </nav>
  );
}
