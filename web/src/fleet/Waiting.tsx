import type { Session } from "agentapi-client";
import { X } from "lucide-react";
import { excerpt } from "../lib/format";
import { useLoad, useVisible } from "../lib/hooks";
import { server } from "../lib/server";
import { Store, useStore } from "../lib/store";
import { ask } from "../ui/ask";
import { IconButton } from "../ui/Button";
import { Mark } from "../ui/Mark";
import type { WaitingTask } from "./rows";

const latestTasks = 50;
const pollMs = 10_000;

/** The key of the task that this tab cancelled last. */
const cancelled = new Store("");

/** The tasks that have no session yet, oldest first. No event tells of them, so they are asked for while they are in view. */
export function useWaiting(sessions: Session[]) {
  const version = useStore(cancelled);
  const load = (signal: AbortSignal) => server.GET("/v1/tasks", { params: { query: { limit: latestTasks } }, signal });
  const tasks = useLoad(useVisible() ? version : undefined, load, pollMs).data?.tasks ?? [];
  return tasks.filter(({ waitReason, sessionId }) => waitReason && !sessions.some(({ id }) => id === sessionId)).reverse();
}

const offerCancel = ({ key, prompt, waitReason }: WaitingTask) =>
  ask({
    title: "Cancel the task?",
    action: "Cancel the task",
    danger: true,
    children: (
      <p>
        “{excerpt(prompt)}” has not started, because {waitReason}.
      </p>
    ),
    run: async () => {
      await server.POST("/v1/tasks/{key}/cancel", { params: { path: { key } } });
      cancelled.set(key);
    },
  });

export function WaitingRow({ task }: { task: WaitingTask }) {
  return (
    <div className="waiting">
      <Mark agent={task.runtime} />
      <div className="grow">
        <div className="clip">{excerpt(task.prompt)}</div>
        <small className="clamp" title={task.waitReason}>
          {task.waitReason}
        </small>
      </div>
      <IconButton icon={X} label={`Cancel “${excerpt(task.prompt, 40)}”`} onClick={() => offerCancel(task)} />
    </div>
  );
}
