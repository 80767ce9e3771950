import { refused, type Queued } from "agentapi-client";
import { ArrowDown, ArrowUp, CornerDownRight, Pencil, Trash2 } from "lucide-react";
import { excerpt } from "../lib/format";
import { type Conversation } from "../state/conversation";
import { inTurn, type Live, useConversation, useLive } from "../state/live";
import { attempt } from "../state/toasts";
import { ask } from "../ui/ask";
import { IconButton } from "../ui/Button";

const gone = "That message has left the queue.";

async function edit(live: Live, { id }: Queued) {
  // The stream has only the start of a long message.
  const whole = (await live.api.GET("/queue")).messages.find((queued) => queued.id === id);
  if (!whole) throw new Error(gone);
  ask({
    title: "Edit the queued message",
    action: "Save",
    children: <textarea name="content" aria-label="Queued message" rows={8} required defaultValue={whole.content} />,
    run: (field) =>
      live.api.PUT("/queue/{id}", { params: { path: { id } }, body: { content: field("content") } }).catch((error: unknown) => {
        throw refused(error, 404) ? new Error(gone) : error;
      }),
  });
}

function heldBy({ status, pending }: Conversation) {
  if (status?.login_required) return "held until the agent is logged in";
  if (status?.held_elsewhere) return "held while the conversation is open elsewhere";
  if (status?.limit_stop || status?.waiting_for === "limit") return "held by a usage limit";
  if (status?.waiting_for === "capacity") return "waiting for other sessions";
  return pending.length > 0 ? "held until you answer" : "";
}

export function Queue() {
  const live = useLive();
  const queue = useConversation((conversation) => conversation.queue);
  const held = useConversation(heldBy);
  const steers = useConversation((conversation) => inTurn(conversation) && conversation.status?.capabilities.steer);
  if (queue.length === 0) return null;
  const move = (from: number, to: number) => {
    const ids = queue.map(({ id }) => id);
    if (to in ids) attempt(live.api.PUT("/queue", { body: { ids: ids.with(from, ids[to]!).with(to, ids[from]!) } }));
  };
  return (
    <section className="queue" aria-label="Queue">
      <span className="caption">
        {queue.length} queued{held && ` · ${held}`}
      </span>
      <ol className="bare">
        {queue.map((queued, i) => {
          const options = { params: { path: { id: queued.id } } };
          return (
            <li key={queued.id}>
              <span className="grow clip">{excerpt(queued.content, 200)}</span>
              {steers && (
                <IconButton
                  icon={CornerDownRight}
                  label="Steer now"
                  onClick={() => attempt(live.api.POST("/queue/{id}/steer", options))}
                />
              )}
              {queue.length > 1 && (
                <>
                  <IconButton icon={ArrowUp} label="Move up" aria-disabled={i === 0} onClick={() => move(i, i - 1)} />
                  <IconButton
                    icon={ArrowDown}
                    label="Move down"
                    aria-disabled={i === queue.length - 1}
                    onClick={() => move(i, i + 1)}
                  />
                </>
              )}
              <IconButton icon={Pencil} label="Edit" onClick={() => attempt(edit(live, queued))} />
              <IconButton icon={Trash2} label="Remove" onClick={() => attempt(live.api.DELETE("/queue/{id}", options))} />
            </li>
          );
        })}
      </ol>
    </section>
  );
}
