import type { AgentRequest } from "agentapi-client";
import { useState } from "react";
import { messageOf } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { useLive } from "../state/live";
import { Problem } from "../ui/Modal";
import { useBegun } from "./answer";

/** What a terminal's dialog takes besides its options. The offer ties a reply to the dialog that was shown. */
export function useDialog({ id, screen }: AgentRequest) {
  const { api } = useLive();
  const [error, setError] = useState<string>();
  const { data } = useLoad(screen && id + screen, (signal) => api.GET("/handoff", { signal }));
  const offer = data?.request?.kind === "terminal" ? data.request : undefined;
  const reply = (content: string) =>
    // The same words for the same offer are one reply, so a double click does no harm.
    void api.POST("/handoff/reply", { body: { request_id: offer!.id, id: content, content } }).then(
      ({ reason }) => setError(reason),
      (error) => setError(messageOf(error)),
    );
  return { offer, reply, error };
}

/** The server takes a number or a key's name as a choice, which here could approve what the user objects to. */
const isChoice = (text: string) => /^(\P{L}*|esc|enter)$/iu.test(text);

export function DialogField({ request, send }: { request: AgentRequest; send: (text: string) => void }) {
  const [text, setText] = useBegun(request, "");
  const [refused, setRefused] = useState(false);
  return (
    <>
      <input
        aria-label="Your own answer"
        placeholder="Or write your own answer, and press Enter"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.nativeEvent.isComposing || text.trim() === "") return;
          setRefused(isChoice(text.trim()));
          if (!isChoice(text.trim())) send(text.trim());
        }}
      />
      <Problem text={refused ? "That would choose an option. Put it in words, or type it in the terminal." : undefined} />
    </>
  );
}
