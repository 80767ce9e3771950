import { reconnectNow } from "agentapi-client";
import { excerpt } from "../lib/format";
import { useStore } from "../lib/store";
import type { Conversation } from "../state/conversation";
import { inTurn, useConversation, useLive } from "../state/live";
import { stateOf } from "../transcript/steps";
import { summarise } from "../transcript/tools";
import { Button } from "../ui/Button";

const tones = {
  "Needs you": "warn",
  "Limit reached": "warn",
  "Agent stopped": "bad",
  Reconnecting: "bad",
  "Machine away": "muted",
  Connecting: "muted",
  Starting: "busy",
  Working: "busy",
  Ready: "good",
};

function standingOf(conversation: Conversation): keyof typeof tones {
  const { status, pending } = conversation;
  if (pending.length > 0 || status?.login_required || status?.held_elsewhere) return "Needs you";
  if (status?.limit_stop) return "Limit reached";
  if (status?.lifecycle === "exited" || status?.lifecycle === "failed") return "Agent stopped";
  if (status?.lifecycle === "starting" || status?.lifecycle === "restarting") return "Starting";
  return inTurn(conversation) ? "Working" : "Ready";
}

export function Standing({ away }: { away?: boolean }) {
  const link = useStore(useLive().link);
  const standing = useConversation(standingOf);
  const label = away ? "Machine away" : link === "live" ? standing : link === "lost" ? "Reconnecting" : "Connecting";
  return (
    <span role="status" aria-label="Status" className={`state ${tones[label]}`}>
      {label}
    </span>
  );
}

function doingOf(conversation: Conversation) {
  if (standingOf(conversation) !== "Working") return "";
  const items = conversation.turns.at(-1)?.items ?? [];
  const tool = items.findLast(({ kind, status }) => kind === "tool_call" && status === "running");
  if (tool) {
    const { subject, files } = summarise(tool.tool_input);
    return `${tool.tool_name} ${excerpt(subject || files.join(", "))}`;
  }
  const last = items.at(-1);
  return last?.done === undefined && last?.kind === "text"
    ? "Writing"
    : last?.kind === "thinking" && !last.done
      ? "Thinking"
      : "Working";
}

/** The line above the composer. A screen reader hears how each task ends, not every word as it comes. */
export function Activity() {
  const link = useStore(useLive().link);
  const doing = useConversation(doingOf);
  const ending = useConversation(({ turns }) =>
    turns.at(-1)?.task?.outcome ? `Last task: ${stateOf(turns.at(-1)!).label}` : "",
  );
  if (link === "lost") {
    return (
      <div className="strip failed">
        <span className="grow">The connection is lost. Your draft is safe.</span>
        <Button onClick={reconnectNow}>Reconnect now</Button>
      </div>
    );
  }
  return (
    <>
      {doing && <div className="activity state busy clip">{doing}</div>}
      <span className="unseen" aria-live="polite">
        {ending}
      </span>
    </>
  );
}

export function Away({ machine }: { machine?: string }) {
  return (
    <p className="strip warning away" role="alert">
      <span>
        <b>{machine}</b> is away. Your draft is safe, and the session reconnects when the machine is back.
      </span>
    </p>
  );
}
