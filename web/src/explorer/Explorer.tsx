import type { Session } from "agentapi-client";
import { X } from "lucide-react";
import { useEffect, useRef } from "react";
import { useLoad, useNarrow } from "../lib/hooks";
import { useStore } from "../lib/store";
import { type ExplorerTab, useLive } from "../state/live";
import { about } from "../state/sessions";
import { useSubagents } from "../state/subagents";
import { IconButton } from "../ui/Button";
import { Modal } from "../ui/Modal";
import { Tabs } from "../ui/Tabs";
import { Files, Links, TaskIndex } from "./Indexes";
import { MCPTab } from "./MCPTab";
import { SessionTab } from "./SessionTab";
import { Subagents } from "./Subagents";
import { Timeline } from "./Timeline";
import { WebhookTab } from "./WebhookTab";

const tabs = [
  { id: "tasks", name: "Tasks", Content: TaskIndex },
  { id: "timeline", name: "Timeline", Content: Timeline },
  { id: "links", name: "Links", Content: Links },
  { id: "files", name: "Files", Content: Files },
  { id: "subagents", name: "Subagents", Content: Subagents },
  { id: "session", name: "Session", Content: SessionTab },
  { id: "mcp", name: "MCP", Content: MCPTab },
  { id: "webhook", name: "Webhook", Content: WebhookTab },
] as const;

export default function Explorer({ tab, session }: { tab: ExplorerTab; session: Session }) {
  const { api, view } = useLive();
  const narrow = useNarrow();
  const panel = useRef<HTMLElement>(null);
  const offered: Partial<Record<ExplorerTab, boolean>> = {
    subagents: !!useSubagents()?.length,
    mcp: !!useLoad("", (signal) => api.GET("/info", { signal })).data?.features.mcp,
    webhook: !useStore(about)?.hub,
  };
  const { Content } = tabs.find(({ id }) => id === tab)!;
  const close = () => {
    view.patch({ explorer: undefined });
    document.getElementById("explorer-button")?.focus();
  };
  useEffect(() => panel.current?.querySelector<HTMLElement>("[data-first]")?.focus(), []);
  const content = (
    <aside
      ref={panel}
      className="explorer"
      aria-label="Explorer"
      onKeyDown={(event) => event.key === "Escape" && !event.defaultPrevented && close()}
    >
      <div className="bar">
        <h2 className="grow">Explorer</h2>
        <IconButton icon={X} label="Close the explorer" onClick={close} />
      </div>
      <Tabs
        label="Explorer"
        tabs={tabs.filter(({ id }) => id === tab || offered[id] !== false)}
        value={tab}
        onChange={(explorer) => view.patch({ explorer })}
      >
        <Content session={session} />
      </Tabs>
    </aside>
  );
  if (!narrow) return content;
  return (
    <Modal title="Explorer" shape="sheet right" onClose={close}>
      {content}
    </Modal>
  );
}
