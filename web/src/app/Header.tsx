import type { Session } from "agentapi-client";
import {
  Bell,
  BellOff,
  Download,
  EllipsisVertical,
  ExternalLink,
  Keyboard,
  LogOut,
  Network,
  PanelLeft,
  PanelRight,
  Search,
  SquareTerminal,
} from "lucide-react";
import { showHelp } from "../composer/commands";
import { useLoad } from "../lib/hooks";
import { server } from "../lib/server";
import { usePart, useStore } from "../lib/store";
import { notifying, toggleNotifications } from "../state/alerts";
import { signOut } from "../state/auth";
import { type Live, useLive, useStatus, useView } from "../state/live";
import { about, nameOf, sessions, titleOf } from "../state/sessions";
import { useSubagents } from "../state/subagents";
import { attempt } from "../state/toasts";
import { exportJSONL, exportMarkdown } from "../transcript/export";
import { IconButton } from "../ui/Button";
import { Mark } from "../ui/Mark";
import { Menu, MenuChoices, MenuItem, MenuLine } from "../ui/Menu";
import { Standing } from "./Activity";
import { theme } from "./theme";

export const toggleExplorer = ({ view }: Live) => view.patch({ explorer: view.get().explorer ? undefined : "tasks" });

export function toggleTerminal({ view, conversation }: Live) {
  const { status } = conversation.get();
  if (status?.terminal || status?.transport === "pty") view.patch({ terminal: view.get().terminal ? undefined : {} });
}

export function openSearch({ view }: Live) {
  view.patch({ search: view.get().search ?? "", terminal: undefined });
  document.getElementById("search")?.focus();
}

const themes = ["System", "Light", "Dark"].map((name) => ({ id: name.toLowerCase(), name }));

function MoreItems() {
  const live = useLive();
  const info = useStore(about);
  const notifies = useStore(notifying);
  const auth = useLoad("", (signal) => server.GET("/auth/session", { signal })).data;
  return (
    <>
      <MenuItem icon={notifies ? BellOff : Bell} run={() => attempt(toggleNotifications())}>
        Turn notifications {notifies ? "off" : "on"}
      </MenuItem>
      <MenuItem icon={Download} run={() => attempt(exportMarkdown(live))}>
        Export as Markdown
      </MenuItem>
      <MenuItem icon={Download} run={() => attempt(exportJSONL(live))}>
        Export as JSONL
      </MenuItem>
      <MenuItem icon={Keyboard} run={() => showHelp(live)}>
        Commands and keys
      </MenuItem>
      {info?.workspaceUrl && (
        <MenuItem icon={ExternalLink} run={() => open(info.workspaceUrl, "_blank", "noopener")}>
          Open the workspace
        </MenuItem>
      )}
      <MenuLine />
      <MenuChoices label="Theme" choices={themes} value={useStore(theme)} onChoose={(id) => theme.set(id)} />
      <MenuLine />
      {auth?.auth_required && (
        <MenuItem icon={LogOut} run={() => attempt(signOut())}>
          Sign out
        </MenuItem>
      )}
      <div className="caption">agentapi {info?.version}</div>
    </>
  );
}

export function Header({ session, toggleSidebar }: { session: Session; toggleSidebar?: () => void }) {
  const live = useLive();
  const status = useStatus();
  const explorer = useView((view) => view.explorer);
  const terminal = useView((view) => view.terminal);
  const subagents = useSubagents() ?? [];
  const running = subagents.filter((subagent) => subagent.status === "running").length;
  const others = usePart(sessions, (all) => all?.filter(({ id, attention }) => attention && id !== session.id).length ?? 0);
  return (
    <header className="bar top">
      {toggleSidebar && (
        <IconButton icon={PanelLeft} label={others ? `Sessions: ${others} more need you` : "Sessions"} onClick={toggleSidebar}>
          {others > 0 && <span className="badge">{others}</span>}
        </IconButton>
      )}
      <Mark agent={session.runtime} />
      <div className="heading grow">
        <h1 className="clip">{titleOf(session)}</h1>
        <div className="where">
          <Standing away={session.nodeAway} />
          {session.node && !session.nodeAway && <span className="muted clip">on {session.node}</span>}
        </div>
        <span className="muted clip wide-only">
          {nameOf(session.runtime)} · {session.worktree?.branch ?? session.projectPath}
        </span>
        <small className="wide-only version">agentapi {status?.agentapi_version}</small>
      </div>
      {subagents.length > 0 && (
        <IconButton
          icon={Network}
          label={`Subagents: ${subagents.length}, ${running} running`}
          className={running ? "busy" : ""}
          onClick={() => live.view.patch({ explorer: "subagents", subagent: undefined })}
        >
          {running ? `${running}/${subagents.length}` : subagents.length}
        </IconButton>
      )}
      <IconButton icon={Search} label="Search" onClick={() => openSearch(live)} />
      {(status?.terminal || status?.transport === "pty") && (
        <IconButton
          icon={SquareTerminal}
          label={status.terminal ? "Terminal" : "TTY mode"}
          aria-pressed={!!terminal}
          onClick={() => toggleTerminal(live)}
        />
      )}
      <IconButton
        id="explorer-button"
        icon={PanelRight}
        label="Explorer"
        aria-pressed={!!explorer}
        onClick={() => toggleExplorer(live)}
      />
      <Menu button={<IconButton icon={EllipsisVertical} label="More" />}>
        <MoreItems />
      </Menu>
    </header>
  );
}
