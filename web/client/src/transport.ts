// The two ways in which the bytes of an event stream come.
import { type Endpoint, reaching } from "./endpoint.js";
import { stranger } from "./errors.js";

// The server says something at least every 15 s.
const silenceLimit = 40_000;
const handshakeLimit = 8_000;

/** The bytes of one connection. It ends when the server does, or falls silent. */
export async function* receive(endpoint: Endpoint, path: string, signal?: AbortSignal) {
  // Sockets are free of a browser's limit of six connections to a host, but not every proxy passes them.
  for (const transport of endpoint.webSocket ? [overSocket, overHTTP] : [overHTTP]) {
    signal?.throwIfAborted();
    const attempt = new AbortController();
    const end = () => attempt.abort();
    // Only our own waits count as silence, and not the time that the reader takes.
    const promptly = <T>(work: Promise<T>) => {
      const silence = setTimeout(end, silenceLimit);
      return work.finally(() => clearTimeout(silence));
    };
    let heard = false;
    signal?.addEventListener("abort", end);
    try {
      const reader = (await promptly(transport(endpoint, path, attempt.signal))).getReader();
      for (let next; !(next = await reaching(promptly(reader.read()))).done;) {
        heard = true;
        yield next.value;
      }
    } catch (error) {
      if (!attempt.signal.aborted) throw error;
    } finally {
      signal?.removeEventListener("abort", end);
      end();
    }
    if (heard) return;
  }
}

type Transport = (endpoint: Endpoint, path: string, signal: AbortSignal) => Promise<ReadableStream<Uint8Array>>;

const overHTTP: Transport = async (endpoint, path, signal) => {
  const { body, headers } = await endpoint.open(path, { signal, headers: { Accept: "text/event-stream" } });
  if (!body || !headers.get("Content-Type")?.startsWith("text/event-stream")) throw stranger(endpoint.url);
  return body;
};

const overSocket: Transport = (endpoint, path, signal) => {
  const start = (bytes: ReadableStreamDefaultController<Uint8Array>) => {
    const socket = new WebSocket(endpoint.url.replace(/^http/, "ws") + path);
    const end = () => {
      clearTimeout(handshake);
      signal.removeEventListener("abort", end);
      socket.onmessage = socket.onclose = null;
      socket.close();
      bytes.close();
    };
    const handshake = setTimeout(end, handshakeLimit);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => clearTimeout(handshake);
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => bytes.enqueue(new Uint8Array(data));
    socket.onclose = end;
    signal.addEventListener("abort", end);
  };
  return Promise.resolve(new ReadableStream({ start }));
};
