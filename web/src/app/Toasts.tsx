import { X } from "lucide-react";
import { useLayoutEffect } from "react";
import { saved } from "../lib/saved";
import { useStore } from "../lib/store";
import { noticeKey } from "../state/conversation";
import { useConversation, useLive } from "../state/live";
import { attempt, dismiss, toasts } from "../state/toasts";
import { Button, IconButton } from "../ui/Button";

/** What the chat itself has to say. */
export function Toasts() {
  return (
    <div className="toasts" role="status">
      {useStore(toasts).map((toast) => (
        <div key={toast.text} className={toast.failure ? "strip failed" : "strip"}>
          <span className="grow">{toast.text}</span>
          {toast.action && (
            <Button onClick={() => attempt(toast.action!.run().then(() => dismiss(toast)))}>{toast.action.label}</Button>
          )}
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}

/** The agent's latest warning or error. The server repeats them on each connection, so closed ones are remembered. */
export function Notices() {
  const store = saved<string[]>(`closed notices ${useLive().slot}`, []);
  const closed = useStore(store);
  const all = useConversation(({ notices }) => notices);
  const turns = useConversation((conversation) => conversation.turns);
  const inTranscript = (text: string) => turns.slice(-100).some(({ task }) => task?.errors?.includes(text));
  const open = all.filter((notice) => !closed.includes(noticeKey(notice)) && !inTranscript(notice.message));
  const close = (notices: typeof all) => store.set([...closed, ...notices.map(noticeKey)].slice(-200));
  // A card stands for the notice about a conversation that is open elsewhere, which is advice for API clients.
  const held = useConversation(({ status }) => status?.held_elsewhere && status.agent_session_id);
  useLayoutEffect(() => {
    const carded = held ? open.filter(({ message }) => message.includes(held)) : [];
    if (carded.length > 0) close(carded);
  });
  const latest = open.at(-1);
  if (!latest) return null;
  return (
    <div className={latest.level === "error" ? "strip failed" : "strip warning"} role="alert">
      <span className="grow raw long" tabIndex={0}>
        {latest.message}
      </span>
      {open.length > 1 && <Button onClick={() => close(open)}>Close all {open.length}</Button>}
      <IconButton icon={X} label="Close the notice" onClick={() => close([latest])} />
    </div>
  );
}
