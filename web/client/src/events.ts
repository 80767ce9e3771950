import { type Endpoint, withQuery } from "./endpoint.js";
import type { Outage } from "./retry.js";
import { follow } from "./stream.js";
import type { ConversationEvent } from "./types.js";

export interface EventsOptions {
  /** Replay only so many of the latest tasks. */
  tail?: number;
  /** Go on from an earlier stream: the epoch of its last session_sync, and the last id after that. */
  from?: { epoch: string; id: string };
  signal?: AbortSignal;
}

const replayedNotices = 100;

/** Follows a session, and keeps the cursor from which each new connection resumes. */
export async function* sessionEvents(session: Endpoint, outage: Outage, { tail, from, signal }: EventsOptions) {
  let { epoch, id: since }: { epoch?: string; id?: string } = from ?? {};
  // Every connection begins with the status and the latest notices, new or not.
  let status = "";
  let notices: string[] = [];
  const batches = follow<ConversationEvent>(session, {
    path: () => withQuery("/events", { delta: 1, tail, epoch, since }),
    onOpen: () => outage.end(),
    onLost: (error) => outage.bear(error),
    signal,
  });
  for await (const batch of batches) {
    for (const event of batch) {
      signal?.throwIfAborted();
      if (event.name === "session_sync") {
        epoch = event.data.epoch;
        if (event.data.full) [since, status, notices] = [undefined, "", []];
      }
      since = event.id ?? since;
      if (event.name === "status_change") {
        const text = JSON.stringify(event.data);
        if (text === status) continue;
        status = text;
      }
      if (event.name === "agent_error") {
        const text = JSON.stringify(event.data);
        if (notices.includes(text)) continue;
        notices = [...notices, text].slice(-replayedNotices);
      }
      yield event;
    }
  }
}
