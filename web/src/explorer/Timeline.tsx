import type { Item } from "agentapi-client";
import { useState } from "react";
import { asJSON, excerpt, plain } from "../lib/format";
import { summarise } from "../transcript/tools";
import { Button } from "../ui/Button";
import { Rows, useAllTurns } from "./Rows";

const filters = ["Tools", "Thinking", "Text", "System"] as const;

const filterOf = { tool_call: "Tools", tool_result: "Tools", thinking: "Thinking", text: "Text", system: "System", usage: "" };

function labelOf({ kind, from_user, tool_name = "Tool" }: Item) {
  if (kind === "text") return from_user ? "You" : "Reply";
  return kind === "tool_call" ? tool_name : kind === "tool_result" ? `${tool_name} result` : filterOf[kind];
}

function Event({ item }: { item: Item }) {
  const [open, setOpen] = useState(false);
  const { subject, files } = summarise(item.tool_input);
  return (
    <details className="row event" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b className={item.status === "failed" ? "bad" : ""}>{labelOf(item)}</b>
        <span className="grow clip muted">{excerpt(subject || files.join(", ") || item.text)}</span>
        <time className="muted">{new Date(item.time).toLocaleTimeString(undefined, { hourCycle: "h23" })}</time>
      </summary>
      {open && <pre tabIndex={0}>{item.kind === "tool_call" ? asJSON(item.tool_input) : plain(item.text)}</pre>}
    </details>
  );
}

/** Every step, newest first. With no filter on, all kinds show. */
export function Timeline() {
  const [on, setOn] = useState<string[]>([]);
  const shown: readonly string[] = on.length > 0 ? on : filters;
  const items = useAllTurns().flatMap((turn) => turn.items.filter(({ kind }) => shown.includes(filterOf[kind])));
  return (
    <>
      <div className="filters" role="group" aria-label="Kinds of event">
        {filters.map((name) => (
          <Button
            key={name}
            aria-pressed={on.includes(name)}
            onClick={() => setOn(on.includes(name) ? on.filter((other) => other !== name) : [...on, name])}
          >
            {name}
          </Button>
        ))}
      </div>
      <Rows rows={items.reverse()} none="No such events.">
        {(item) => <Event key={item.id} item={item} />}
      </Rows>
    </>
  );
}
