import type { Item, ConversationTask } from "agentapi-client";
import { asJSON } from "../lib/format";
import type { Turn } from "../state/conversation";

/** The parts of an item that are shown, which a subagent's steps have too. */
export type Shown = Pick<
  Item,
  | "id"
  | "kind"
  | "text"
  | "time"
  | "ended_at"
  | "from_user"
  | "status"
  | "tool_name"
  | "tool_input"
  | "tool_use_id"
  | "exit_code"
  | "images"
  | "truncated"
  | "attachments"
>;

/** A row of the transcript: an item, and its result if it is a tool call. */
export interface Step {
  item: Shown;
  result?: Shown;
}

export function stepsOf(items: Shown[]) {
  const steps: Step[] = [];
  const calls = new Map<string | undefined, Step>();
  for (const item of items) {
    const call = item.kind === "tool_result" && calls.get(item.tool_use_id);
    if (call) {
      call.result = item;
    } else if (item.kind === "tool_result") {
      steps.push({ item, result: item });
    } else if (item.kind === "tool_call") {
      steps.push({ item });
      calls.set(item.tool_use_id, steps.at(-1)!);
    } else if (item.kind !== "usage" && (item.text !== "" || item.from_user)) {
      steps.push({ item });
    }
  }
  return steps;
}

const searchTexts = new WeakMap<Shown, string>();

/** query is in lower case. */
export function mentions(item: Shown | undefined, query: string) {
  if (!item || query === "") return false;
  if (!searchTexts.has(item))
    searchTexts.set(item, `${item.text}\n${item.tool_name ?? ""}\n${asJSON(item.tool_input)}`.toLowerCase());
  return searchTexts.get(item)!.includes(query);
}

export const turnMentions = (turn: Turn, query: string) => turn.items.some((item) => mentions(item, query));

const squeezed = (text: string) => text.replace(/\s/g, "");

/** A task's structured output as JSON, unless its reply shows that already. */
export function unshownOutput({ task, items }: Turn) {
  const json = asJSON(task?.output);
  if (json === "") return undefined;
  const reply = squeezed(items.findLast((item) => item.kind === "text" && !item.from_user)?.text ?? "");
  // A bare number or word could be in any sentence by chance.
  return (/^[{[]/.test(json) ? reply.includes(squeezed(json)) : reply === squeezed(json)) ? undefined : json;
}

const outcomes: Record<NonNullable<ConversationTask["outcome"]>, [string, string]> = {
  completed: ["Done", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Stopped", "muted"],
  interrupted: ["Interrupted", "bad"],
  limited: ["Limit reached", "warn"],
  timed_out: ["Timed out", "bad"],
  over_budget: ["Over budget", "bad"],
  invalid_output: ["Invalid output", "bad"],
};

export function stateOf({ task, requests }: Turn, away = false) {
  if (away && !task?.outcome) return { label: "Out of reach", tone: "muted" };
  if (task?.failure_kind === "refused") return { label: "Refused", tone: "bad" };
  const waits = requests.some(({ status }) => status === "pending");
  const [label, tone] = task?.outcome ? outcomes[task.outcome] : waits ? ["Needs you", "warn"] : ["Working", "busy"];
  return { label, tone };
}
