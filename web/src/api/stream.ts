import { createParser } from "eventsource-parser";
import { needsToken, request } from "./http";

// The server says something at least every 15 s.
const silenceLimit = 40_000;
const handshakeLimit = 8_000;
const firstPause = 250;
const longestPause = 5_000;

interface Follower<Event> {
  /** Asked again for each connection, so that it can resume. */
  url(): string;
  onEvents(events: Event[]): void;
  onOpen?(): void;
  onLost?(): void;
}

const waiting = new Set<() => void>();

/** Ends the pause of every stream that waits to connect again. */
export const reconnectNow = () => waiting.forEach((wake) => wake());

addEventListener("online", reconnectNow);
document.addEventListener("visibilitychange", reconnectNow);
needsToken.subscribe(reconnectNow);

/** Follows an event stream through every break, until the returned function is called. */
export function follow<Event>(follower: Follower<Event>): () => void {
  const life = new AbortController();
  void (async () => {
    for (let pause = firstPause; !life.signal.aborted; pause = Math.min(pause * 2, longestPause)) {
      const began = Date.now();
      await connect(follower, life.signal);
      if (life.signal.aborted) return;
      follower.onLost?.();
      if (Date.now() - began > longestPause) pause = firstPause;
      await new Promise<void>((resolve) => {
        const wake = () => {
          waiting.delete(wake);
          resolve();
        };
        waiting.add(wake);
        setTimeout(wake, pause);
      });
    }
  })();
  return () => life.abort();
}

async function connect<Event>(follower: Follower<Event>, life: AbortSignal) {
  const attempt = new AbortController();
  const signal = AbortSignal.any([life, attempt.signal]);
  const decoder = new TextDecoder();
  let batch: Event[] = [];
  const parser = createParser({
    onEvent: ({ event, data, id }) => batch.push({ name: event, data: JSON.parse(data) as unknown, id } as Event),
  });
  let opened = false;
  let silence = setTimeout(() => attempt.abort(), silenceLimit);
  const take = (chunk: AllowSharedBufferSource) => {
    if (signal.aborted) return;
    clearTimeout(silence);
    silence = setTimeout(() => attempt.abort(), silenceLimit);
    if (!opened) follower.onOpen?.();
    opened = true;
    parser.feed(decoder.decode(chunk, { stream: true }));
    const events = batch;
    batch = [];
    if (events.length > 0) follower.onEvents(events);
  };
  // Sockets are free of the limit of six connections to a host, but not every proxy passes them.
  await overSocket(follower.url(), take, signal);
  if (!opened) await overHTTP(follower.url(), take, signal).catch(() => {}); // any end is a lost link
  clearTimeout(silence);
}

function overSocket(url: string, take: (chunk: ArrayBuffer) => void, signal: AbortSignal) {
  return new Promise<void>((resolve) => {
    const socket = new WebSocket(url.replace(/^http/, "ws"));
    const end = () => {
      clearTimeout(handshake);
      socket.close();
      resolve();
    };
    const handshake = setTimeout(end, handshakeLimit);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => clearTimeout(handshake);
    socket.onmessage = (message: MessageEvent<ArrayBuffer>) => take(message.data);
    socket.onclose = end;
    signal.addEventListener("abort", end);
  });
}

async function overHTTP(url: string, take: (chunk: Uint8Array) => void, signal: AbortSignal) {
  const response = await request(new Request(url, { signal, headers: { Accept: "text/event-stream" } }));
  await response.body?.pipeTo(new WritableStream({ write: take }), { signal });
}
