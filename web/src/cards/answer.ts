import { useState } from "react";
import type { AgentRequest, Answer } from "../api/types";
import { messageOf } from "../lib/format";
import { useLive } from "../state/live";

/** The card goes when the stream says so, which keeps every tab the same. */
export function useAnswer({ id }: AgentRequest) {
  const { api } = useLive();
  const [state, setState] = useState<{ sent?: boolean; error?: string }>({});
  const answer = (body: Answer) => {
    if (state.sent) return;
    setState({ sent: true });
    api
      .POST("/requests/{id}/respond", { params: { path: { id } }, body })
      .catch((error) => setState({ error: messageOf(error) }));
  };
  return { answer, error: state.error };
}
