import type { AgentRequest } from "agentapi-client";
import { Code2 } from "lucide-react";
import { memo, useState } from "react";
import { excerpt, plural } from "../lib/format";
import { useConversation } from "../state/live";
import { Markdown } from "../text/Markdown";
import { Button, CopyButton, IconButton } from "../ui/Button";
import { Attachment, splitAttachments } from "./Attachment";
import { mentions, type Shown, type Step } from "./steps";
import { ToolRow } from "./ToolRow";

export function Prompt({ item, label = "You" }: { item: Pick<Shown, "text" | "attachments">; label?: string }) {
  const { text, files } = splitAttachments(item.text);
  const paths = [...files, ...(item.attachments ?? []).map(({ checksum, name }) => `${checksum}/${name}`)];
  const long = text.length > 1500 || text.split("\n").length > 16;
  return (
    <div className="prompt">
      <span className="caption">{label}</span>
      <p className={long ? "raw long" : "raw"} tabIndex={long ? 0 : undefined}>
        {text}
      </p>
      {paths.length > 0 && (
        <div className="actions">
          {paths.map((path, i) => (
            <Attachment key={i} path={path} />
          ))}
        </div>
      )}
    </div>
  );
}

const Reply = memo(function Reply({ item }: { item: Shown }) {
  // What was read off a screen is already laid out.
  const fromScreen = useConversation(({ status }) => status?.transport === "pty" && !status.capabilities.tools);
  const [toggled, setToggled] = useState<boolean>();
  const raw = toggled ?? fromScreen;
  return (
    <div className="reply">
      {raw ? <pre className="raw">{item.text}</pre> : <Markdown text={item.text} />}
      {item.truncated && <p className="warn">This was too long, and was cut.</p>}
      <div className="tools">
        <IconButton icon={Code2} label="Show as raw text" aria-pressed={raw} onClick={() => setToggled(!raw)} />
        <CopyButton text={item.text} label="Copy the reply" />
      </div>
    </div>
  );
});

const Thinking = memo(function Thinking({ item, found }: { item: Shown; found: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <details className="thinking" open={found} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="clip">
        <b>Thinking</b> {!open && excerpt(item.text.slice(0, 800).replaceAll("*", ""), 160)}
      </summary>
      {open && <Markdown text={item.text} />}
    </details>
  );
});

const latestSteps = 40;

export function Steps({ steps, requests = [], query = "" }: { steps: Step[]; requests?: AgentRequest[]; query?: string }) {
  const [unfolded, setUnfolded] = useState(false);
  // Fixed at first sight, so that no row vanishes under someone who is reading along.
  const [folded] = useState(Math.max(0, steps.length - latestSteps));
  const hidden = unfolded || query ? 0 : folded;
  return (
    <>
      {hidden > 0 && (
        <Button tone="quiet" onClick={() => setUnfolded(true)}>
          Show {plural(hidden, "earlier step")}
        </Button>
      )}
      {steps.slice(hidden).map(({ item, result }) => {
        const found = mentions(item, query) || mentions(result, query);
        if (item.from_user) return <Prompt key={item.id} item={item} label="You, while it worked" />;
        if (item.kind === "text") return <Reply key={item.id} item={item} />;
        if (item.kind === "thinking") return <Thinking key={item.id} item={item} found={found} />;
        if (item.kind === "system")
          return (
            <p key={item.id} className="note raw">
              {item.text}
            </p>
          );
        const request = requests.findLast(({ tool_use_id }) => tool_use_id && tool_use_id === item.tool_use_id);
        return <ToolRow key={item.id} item={item} result={result} request={request} found={found} />;
      })}
    </>
  );
}
