import type { AgentRequest, Answer } from "agentapi-client";
import { useState } from "react";
import { messageOf } from "../lib/format";
import { useLive } from "../state/live";

// In memory only, since an answer may be a secret.
const begun = new Map<string, unknown>();

/** State of an answer that outlives its card, as when the user looks at the terminal meanwhile. */
export function useBegun<T>({ id }: AgentRequest, blank: T) {
  const [value, setValue] = useState((begun.get(id) as T | undefined) ?? blank);
  const keep = (next: T) => {
    begun.set(id, next);
    setValue(next);
  };
  return [value, keep] as const;
}

/** The card goes when the stream says so, which keeps every tab the same. */
export function useAnswer({ id }: AgentRequest) {
  const { api } = useLive();
  const [state, setState] = useState<{ sent?: boolean; error?: string }>({});
  const answer = (body: Answer) => {
    if (state.sent) return;
    setState({ sent: true });
    api.POST("/requests/{id}/respond", { params: { path: { id } }, body }).then(
      () => begun.delete(id),
      (error) => setState({ error: messageOf(error) }),
    );
  };
  return { answer, error: state.error };
}
