import type { Session } from "agentapi-client";
import { server } from "../lib/server";
import type { Live } from "../state/live";
import { leave, open, titleOf } from "../state/sessions";
import { tell } from "../state/toasts";
import { ask } from "../ui/ask";

const at = (sessionId: string) => ({ path: { sessionId } });

export async function forkSession(id: string, upToMessageId?: string) {
  open(await server.POST("/v1/sessions/{sessionId}/fork", { params: at(id), body: { upToMessageId } }));
}

export const offerRename = (session: Session) =>
  ask({
    title: "Rename the session",
    action: "Rename",
    children: (
      <input
        name="title"
        aria-label="Title"
        required
        defaultValue={titleOf(session)}
        onFocus={(event) => event.target.select()}
      />
    ),
    run: (field) => server.PATCH("/v1/sessions/{sessionId}", { params: at(session.id), body: { title: field("title") } }),
  });

export const offerTag = (session: Session) =>
  ask({
    title: "Tag the session",
    action: "Save",
    children: <input name="tag" aria-label="Tag" placeholder="Leave it empty for no tag" defaultValue={session.tag} />,
    run: (field) => server.POST("/v1/sessions/{sessionId}/tag", { params: at(session.id), body: { tag: field("tag") } }),
  });

export const offerDelete = (session: Session) =>
  ask({
    title: "Delete the session?",
    action: "Delete",
    danger: true,
    children: (
      <p>
        “{titleOf(session)}” and the agent’s copy of its conversation are deleted for good.
        {session.worktree && " Its worktree goes too unless a fork shares it. Uncommitted work is kept on a git ref."}
      </p>
    ),
    run: async () => {
      const { keptRef } = await server.DELETE("/v1/sessions/{sessionId}", { params: at(session.id) });
      leave(session.id);
      if (keptRef) tell({ text: `The uncommitted work is kept on ${keptRef}`, stays: true });
    },
  });

export const offerRestart = (live: Live) =>
  ask({
    title: "Start a new conversation?",
    action: "Clear and restart",
    danger: true,
    children: (
      <p>The conversation and the queue are cleared, and the agent restarts with no memory of them. Files stay as they are.</p>
    ),
    run: () => live.api.DELETE("/messages"),
  });
