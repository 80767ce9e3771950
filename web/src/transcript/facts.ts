import type { Schemas, ConversationTask } from "agentapi-client";
import { useAfter, useLoad } from "../lib/hooks";
import { useLive } from "../state/live";

interface Facts {
  cost?: Schemas["Cost"];
  changes?: Omit<Schemas["TaskChanges"], "diff">;
}

// A task that scrolls back into view shows at its full height at once.
const ofEnded = new WeakMap<ConversationTask, Facts>();

const dwellMs = 150;
const runningRefreshMs = 15_000;

/** What a task cost and changed. They take work on the server, so a task that only scrolls past asks for neither. */
export function useFacts(task: ConversationTask): Facts {
  const live = useLive();
  const dwelt = useAfter(dwellMs);
  const load = async (signal: AbortSignal) => {
    if (ofEnded.has(task)) return ofEnded.get(task);
    const options = { params: { path: { key: task.task_key } }, signal };
    const [bill, changes] = await Promise.allSettled([
      live.api.GET("/tasks/{key}/cost", options),
      task.outcome && live.unlessLacking("checkpoints", () => live.api.GET("/tasks/{key}/changes", options)),
    ]);
    // Only the latest tasks have checkpoints, so either may be missing.
    const facts = {
      cost: bill.status === "fulfilled" ? bill.value.cost : undefined,
      changes: changes.status === "fulfilled" && changes.value ? { ...changes.value, diff: "" } : undefined,
    };
    if (task.outcome && facts.cost && !signal.aborted) ofEnded.set(task, facts);
    return facts;
  };
  const version = dwelt ? `${task.task_key} ${task.outcome}` : undefined;
  const { data } = useLoad(version, load, task.outcome ? undefined : runningRefreshMs);
  return data ?? ofEnded.get(task) ?? {};
}
