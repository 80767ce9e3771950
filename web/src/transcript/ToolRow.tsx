import type { AgentRequest } from "agentapi-client";
import { Check, ChevronRight, LoaderCircle, X } from "lucide-react";
import { memo, useMemo, useState } from "react";
import { asJSON, baseName, between, excerpt, plain } from "../lib/format";
import { useAway, useLive } from "../state/live";
import { useSubagents } from "../state/subagents";
import { Diff } from "../text/Diff";
import { FileLink } from "../text/Markdown";
import { Button } from "../ui/Button";
import { Picture } from "../ui/Picture";
import type { Step } from "./steps";
import { changeOf, summarise } from "./tools";

function verdictOf({ status, kind, options, response }: AgentRequest, away: boolean) {
  if (status === "pending" && !away) return <span className="warn">Needs you</span>;
  if (status !== "resolved") return "Not answered";
  const chosen = options?.find(({ id }) => id === response?.option_id)?.kind;
  if (chosen === "deny" || chosen === "cancel") return <span className="bad">Denied</span>;
  return kind !== "question" && chosen?.startsWith("allow") ? "Allowed" : "Answered";
}

const icons = { running: [LoaderCircle, "spin busy"], completed: [Check, "good"], failed: [X, "bad"] } as const;

export const ToolRow = memo(function ToolRow({
  item,
  result,
  request,
  found,
}: Step & { request?: AgentRequest; found: boolean }) {
  const live = useLive();
  const away = useAway();
  const [toggled, setToggled] = useState<boolean>();
  const open = toggled ?? found;
  const { command, subject, files } = summarise(item.tool_input);
  const change = useMemo(() => changeOf(item.tool_input), [item.tool_input]);
  const subagent = useSubagents()?.find((known) => item.tool_use_id && known.parent_tool_use_id === item.tool_use_id);
  const status = item.status ?? "completed";
  const [Icon, tone] = icons[status];
  const output = result?.text ?? "";
  const glimpse = plain(output.slice(-400)).trim().split("\n").at(-1);
  const link = (path: string, name: string) => (
    <FileLink key={path} file={{ path, change }}>
      {name}
    </FileLink>
  );
  return (
    <div className="tool" data-status={status}>
      <div className="head">
        <button type="button" className="toggle" aria-expanded={open} onClick={() => setToggled(!open)}>
          <ChevronRight className="chevron" />
          <Icon className={request?.status === "pending" ? "warn" : tone} role="img" aria-hidden={false} aria-label={status} />
          <b>{item.tool_name ?? "Tool"}</b>
          {subject && <code className="clip">{(command ? "$ " : "") + excerpt(subject, 200)}</code>}
        </button>
        {files[0] && link(files[0], baseName(files[0]) + (files.length > 1 ? ` +${files.length - 1}` : ""))}
        <span className="glimpse clip">{!open && (command || status === "failed") && glimpse}</span>
        {subagent && <Button onClick={() => live.view.patch({ explorer: "subagents", subagent: subagent.id })}>Steps</Button>}
        <span className="facts">
          {request && <span>{verdictOf(request, away)}</span>}
          {result?.exit_code !== undefined && <span className={result.exit_code ? "bad" : ""}>exit {result.exit_code}</span>}
          {result && status !== "running" && <span>{between(item.time, item.ended_at ?? result.time)}</span>}
        </span>
      </div>
      {open && (
        <div className="detail">
          {files.join() !== baseName(files.join()) && <div className="actions">{files.map((path) => link(path, path))}</div>}
          {command && <pre className="command">$ {command}</pre>}
          {change && <Diff diff={change} />}
          {output && <pre tabIndex={0}>{plain(output)}</pre>}
          {(item.truncated || result?.truncated) && <p className="warn">This was too long, and was cut.</p>}
          {item.tool_input !== undefined && (
            <details open={!command && files.length === 0}>
              <summary>Input</summary>
              <pre tabIndex={0}>{asJSON(item.tool_input)}</pre>
            </details>
          )}
        </div>
      )}
      {result?.images?.map(
        ({ url }, i) => url && <Picture key={i} src={live.address(url)} name={`Image from ${item.tool_name}`} />,
      )}
    </div>
  );
});
