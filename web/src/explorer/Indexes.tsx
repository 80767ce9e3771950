import type { Item } from "agentapi-client";
import { useMemo } from "react";
import { clock, excerpt } from "../lib/format";
import { useLoad, useNarrow } from "../lib/hooks";
import { useLive, useProgress } from "../state/live";
import { FileLink, WebLink } from "../text/Markdown";
import { fileAt, fileNamedBy } from "../text/paths";
import { summarise } from "../transcript/tools";
import { State } from "../transcript/TurnView";
import { CopyButton } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { Rows, useAllTurns } from "./Rows";

export function TaskIndex() {
  const { view } = useLive();
  const narrow = useNarrow();
  const turns = useAllTurns().filter(({ task }) => task);
  const jump = (to: number) =>
    view.patch({ jump: { to }, search: undefined, terminal: undefined, ...(narrow && { explorer: undefined }) });
  return (
    <Rows rows={turns.reverse()} none="No tasks yet.">
      {(turn) => (
        <button key={turn.id} type="button" className="row" onClick={() => jump(turn.id)}>
          <span className="clamp">{excerpt(turn.task!.prompt, 160)}</span>
          <small>
            <State turn={turn} /> {clock(turn.task!.started_at)}
          </small>
        </button>
      )}
    </Rows>
  );
}

export function Links() {
  const { api } = useLive();
  const { data, error } = useLoad(useProgress(), (signal) => api.GET("/links", { signal }));
  return (
    <>
      <Problem text={error} />
      <Rows rows={data?.links.toReversed()} none="The conversation mentions no address.">
        {({ url }) => (
          <div key={url} className="row split">
            <WebLink href={url}>{url}</WebLink>
            <CopyButton text={url} label="Copy the address" />
          </div>
        )}
      </Rows>
    </>
  );
}

const named = new WeakMap<Item, string[]>();

function filesIn(item: Item) {
  if (!named.has(item)) {
    const spans =
      item.kind === "text" ? Array.from(item.text.matchAll(/`([^`\n]+)`/g), (span) => fileNamedBy(span[1]!)?.path) : [];
    named.set(item, [...summarise(item.tool_input).files, ...spans.filter((path) => path !== undefined)]);
  }
  return named.get(item)!;
}

export function Files() {
  const { view } = useLive();
  const turns = useAllTurns();
  const paths = useMemo(() => [...new Set(turns.flatMap(({ items }) => items.flatMap(filesIn)).reverse())], [turns]);
  return (
    <>
      <form className="filters" action={(form) => view.patch({ file: fileAt((form.get("path") as string).trim()) })}>
        <input
          name="path"
          className="grow"
          required
          aria-label="Open a file"
          placeholder="Open a file by its name"
          autoCapitalize="off"
        />
      </form>
      <Rows rows={paths} none="The conversation names no file.">
        {(path) => (
          <div key={path} className="row split">
            <FileLink file={{ path }}>{path}</FileLink>
            <CopyButton text={path} label="Copy the path" />
          </div>
        )}
      </Rows>
    </>
  );
}
