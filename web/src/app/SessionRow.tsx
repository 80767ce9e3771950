import type { Session } from "agentapi-client";
import { Ellipsis, GitFork, Pencil, Tag, Trash2 } from "lucide-react";
import type { MouseEvent } from "react";
import { baseName, clock } from "../lib/format";
import { addressOf, choose, nameOf, titleOf } from "../state/sessions";
import { attempt } from "../state/toasts";
import { IconButton } from "../ui/Button";
import { Mark } from "../ui/Mark";
import { Menu, MenuItem, MenuLine } from "../ui/Menu";
import { forkSession, offerDelete, offerRename, offerTag } from "./sessionActions";

// A map, since a fleet's machine may report any word.
const reasons = new Map(
  Object.entries({ login: "Needs a login", request: "Needs an answer", limit: "Usage limit", exited: "Agent stopped" }),
);

function Standing({ session }: { session: Session }) {
  if (session.nodeAway) return <span>Out of reach</span>;
  if (session.attention) return <span className="state warn">{reasons.get(session.attention) ?? "Needs you"}</span>;
  if (session.status === "running") return <span className="state busy">{session.waitingFor ? "Waiting" : "Working"}</span>;
  return session.status === "error" ? <span className="state bad">Failed</span> : <span>{clock(session.updatedAt)}</span>;
}

interface Props {
  session: Session;
  current: boolean;
  withMachine?: boolean;
  onChosen?: () => void;
}

export function SessionRow({ session, current, withMachine, onChosen }: Props) {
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
          <span className="clip">
            {withMachine ? `on ${session.node}` : (session.worktree?.branch ?? baseName(session.projectPath))}
          </span>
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
