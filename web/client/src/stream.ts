import type { Endpoint } from "./endpoint.js";
import { Unreachable } from "./errors.js";
import { firstPause, longer, longestPause, sleep } from "./retry.js";
import { frameParser } from "./sse.js";
import { receive } from "./transport.js";

export interface Follower {
  /** Asked again for each connection, so that it can resume. */
  path(): string;
  onOpen?(): void;
  /** Hears why a connection ended. If it throws, so does the stream. */
  onLost?(error: unknown): void;
  signal?: AbortSignal;
}

/** Follows any event stream through every break. Events that came together are given together. */
export async function* follow<Event>(endpoint: Endpoint, follower: Follower): AsyncGenerator<Event[], never> {
  const { signal } = follower;
  for (let pause = firstPause; ; pause = longer(pause)) {
    const began = Date.now();
    const parse = frameParser();
    let opened = false;
    let cause: unknown = new Unreachable();
    try {
      for await (const bytes of receive(endpoint, follower.path(), signal)) {
        signal?.throwIfAborted();
        if (!opened) follower.onOpen?.();
        opened = true;
        const events = parse(bytes).map((frame) => ({ ...frame, data: JSON.parse(frame.data) as unknown }) as Event);
        if (events.length > 0) yield events;
      }
    } catch (error) {
      cause = error;
    }
    signal?.throwIfAborted();
    follower.onLost?.(cause);
    if (Date.now() - began > longestPause) pause = firstPause;
    await sleep(pause, signal);
  }
}
