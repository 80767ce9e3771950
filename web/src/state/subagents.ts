import type { Schemas } from "agentapi-client";
import { createContext, use } from "react";
import { useLoad } from "../lib/hooks";
import { inTurn, useConversation, useLive, useProgress } from "./live";

export const SubagentsContext = createContext<Schemas["Subagent"][] | undefined>(undefined);

export const useSubagents = () => use(SubagentsContext);

/** Subagents are in the agent's own logs, of which no event tells, so they are asked for during a turn. */
export function useSubagentList() {
  const live = useLive();
  const working = useConversation(inTurn);
  const progress = useProgress();
  const begun = useConversation(({ turns }) => turns.length > 0);
  const load = (signal: AbortSignal) => live.unlessLacking("subagents", () => live.api.GET("/subagents", { signal }));
  return useLoad(begun ? progress : undefined, load, working ? 3000 : undefined).data?.subagents;
}
