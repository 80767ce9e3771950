import { Client, type Endpoint, follow as batchesOf, type Follower, reconnectNow } from "agentapi-client";
import { Store } from "./store";

/** The server that served this page, with whatever prefix a proxy gave it. Ends in a slash. */
export const root = new URL("..", document.baseURI).href;

/** True from a 401 until the next sign-in. */
export const needsToken = new Store(false);

export const server = new Client(root, {
  webSocket: true,
  fetch: async (url, init) => {
    const response = await fetch(url, init);
    if (response.status === 401) needsToken.set(true);
    return response;
  },
});

addEventListener("online", reconnectNow);
document.addEventListener("visibilitychange", reconnectNow);
needsToken.subscribe(reconnectNow);

/** Follows an event stream through every break and refusal, until the returned function is called. */
export function follow<Event>(endpoint: Endpoint, follower: Follower & { onEvents(events: Event[]): void }) {
  const life = new AbortController();
  const read = async () => {
    for await (const events of batchesOf<Event>(endpoint, { ...follower, signal: life.signal })) {
      try {
        if (!life.signal.aborted) follower.onEvents(events);
      } catch (error) {
        reportError(error); // one bad event must not freeze the page
      }
    }
  };
  read().catch((error: unknown) => life.signal.aborted || reportError(error));
  return () => life.abort();
}
