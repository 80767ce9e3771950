import { redirection, refusalOf, stranger, Unreachable } from "./errors.js";
import type { Call, Method } from "./routes.js";

export interface Options {
  /** The server's token or key. A page that has signed in needs none: its cookie goes along. */
  token?: string;
  /** How long run, wait and events go on trying a server that is away. The default is a minute. */
  retryMs?: number;
  /** Try a WebSocket first for event streams. It cannot carry a token, so with one this does nothing. */
  webSocket?: boolean;
  /** Sends the requests in place of the global fetch. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

type Values = Record<string, string | number | boolean | string[] | undefined>;

interface Input {
  params?: { path?: Values; query?: Values; header?: Values };
  body?: unknown;
  signal?: AbortSignal;
}

/** An Idempotency-Key. crypto.randomUUID is missing from a page that came over plain HTTP. */
export const randomKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

const given = (values: Values = {}) =>
  Object.entries(values).flatMap(([name, value]): [string, string][] => (value === undefined ? [] : [[name, String(value)]]));

export function withQuery(path: string, values?: Values) {
  const query = new URLSearchParams(given(values)).toString();
  return query ? `${path}?${query}` : path;
}

/** No escape keeps a URL from taking dots for a way to another route. */
function segment(name: string, value: Values[string]) {
  const text = String(value ?? "");
  if (/^\.{0,2}$/.test(text)) throw new TypeError(`The ${name} cannot be "${text}".`);
  return encodeURIComponent(text);
}

const redirects = [301, 302, 303, 307, 308];

/** The routes under one address: a server's, or a session's. */
export class Endpoint {
  /** Has no slash at its end. */
  readonly url: string;
  readonly webSocket: boolean;
  // Truly private, so that logging a client does not print its token.
  readonly #options: Options;
  readonly #authorization?: string;

  constructor(url: string, options: Options = {}) {
    if (!/^https?:\/\/[^/?#@]+(\/[^?#]*)?$/i.test(url)) throw new TypeError("The address must look like http://localhost:3284.");
    const token = options.token?.trim();
    if (token && /\p{Cc}/u.test(token)) throw new TypeError("The token has a line break or another control character.");
    this.url = new URL(url).href.replace(/\/+$/, "");
    this.webSocket = !token && options.webSocket === true;
    this.#options = options;
    // A header holds bytes, and the server compares them with the token's UTF-8.
    if (token) this.#authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  }

  readonly GET = this.#caller("get");
  readonly POST = this.#caller("post");
  readonly PUT = this.#caller("put");
  readonly PATCH = this.#caller("patch");
  readonly DELETE = this.#caller("delete");

  /** The conversation API of one session. */
  session(id: string) {
    return new Endpoint(`${this.url}/s/${segment("session's id", id)}`, this.#options);
  }

  /** As fetch, with the token, and with every failure thrown. */
  async open(path: string, init: RequestInit = {}) {
    const headers = new Headers(init.headers);
    if (this.#authorization) headers.set("Authorization", this.#authorization);
    const send = this.#options.fetch ?? fetch;
    // After a redirect fetch may repeat a write as a GET, whose success would pass for its own.
    const redirect = (init.method ?? "GET").toUpperCase() === "GET" ? "follow" : "manual";
    const response = await reaching(send(this.url + path, { redirect, ...init, headers }), init.signal);
    if (response.type === "opaqueredirect" || redirects.includes(response.status)) throw redirection(this.url, response);
    if (!response.ok) throw await refusalOf(response);
    return response;
  }

  #caller<M extends Method>(method: M) {
    const call = async (route: string, { params, body, signal }: Input = {}): Promise<unknown> => {
      const path = route.replace(/\{(\w+)\}/g, (_, name: string) => segment(name, params?.path?.[name]));
      const asIs = body === undefined || body instanceof FormData;
      const response = await this.open(withQuery(path, params?.query), {
        method: method.toUpperCase(),
        headers: given({ ...params?.header, "Content-Type": asIs ? undefined : "application/json" }),
        body: asIs ? body : JSON.stringify(body),
        signal,
      });
      const text = await reaching(response.text(), signal);
      try {
        return JSON.parse(text);
      } catch {
        throw stranger(this.url);
      }
    };
    return call as Call<M>;
  }
}

/** Tells a failure of the network from the caller's own abort. */
export const reaching = <T>(work: Promise<T>, signal?: AbortSignal | null) =>
  work.catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new Unreachable(error);
  });
