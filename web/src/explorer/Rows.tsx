import { type ReactElement, useEffect } from "react";
import { Virtualizer } from "virtua";
import { useConversation, useLive } from "../state/live";
import { attempt } from "../state/toasts";

/** A list of any length. */
export function Rows<Row>({ rows, none, children }: { rows?: Row[]; none: string; children: (row: Row) => ReactElement }) {
  if (rows?.length === 0) return <p className="empty muted">{none}</p>;
  return <div className="scroller rows">{rows && <Virtualizer data={rows}>{children}</Virtualizer>}</div>;
}

/** The turns of the whole conversation, for which it loads the earlier ones. */
export function useAllTurns() {
  const live = useLive();
  const earlier = useConversation((conversation) => conversation.earlier);
  useEffect(() => attempt(live.loadEarlier()), [live, earlier]);
  return useConversation(({ turns }) => turns);
}
