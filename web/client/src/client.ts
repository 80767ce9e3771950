import { Endpoint, type Options, randomKey } from "./endpoint.js";
import { refused } from "./errors.js";
import { type EventsOptions, sessionEvents } from "./events.js";
import { firstPause, Outage, persist, sleep } from "./retry.js";
import type { Answer, ConversationEvent, NewTask, Task, TaskPage, TaskQuery, TaskRequest } from "./types.js";

interface Abortable {
  signal?: AbortSignal;
}

export interface StartOptions extends Abortable {
  /** Makes it safe to start the same task again: it runs once. */
  idempotencyKey?: string;
}

export interface WaitOptions extends Abortable {
  /** The id of a request that does not end the wait. */
  past?: string;
}

export interface RunOptions extends StartOptions {
  /** Decides each request. Without it they are denied, unless the task's onRequest is "wait". */
  answer?: (request: TaskRequest, task: Task) => Answer | Promise<Answer>;
}

// Proxies often cut a request that is quiet for a minute.
const pollSeconds = 30;
const cancelLimit = 5_000;

/** Calls one server. Output is the type that a task's outputSchema describes. */
export class Client extends Endpoint {
  readonly #retryMs: number;

  constructor(url: string, options: Options = {}) {
    super(url, options);
    this.#retryMs = options.retryMs ?? 60_000;
  }

  /** Hands a task to the server, and returns once that has stored it. */
  start<Output = unknown>(order: NewTask, { idempotencyKey, signal }: StartOptions = {}) {
    const header = { "Idempotency-Key": idempotencyKey };
    return this.POST("/v1/tasks", { params: { header }, body: order, signal }) as Promise<Task<Output>>;
  }

  /** Says how a task stands. */
  get<Output = unknown>(key: string, { signal }: Abortable = {}) {
    return this.GET("/v1/tasks/{key}", { params: { path: { key } }, signal }) as Promise<Task<Output>>;
  }

  /** Returns a task once it has ended or needs an answer, also across a restart of the server. */
  async wait<Output = unknown>(key: string, { past, signal }: WaitOptions = {}) {
    const poll = () => this.GET("/v1/tasks/{key}", { params: { path: { key }, query: { wait: pollSeconds, past } }, signal });
    for (;;) {
      const began = performance.now();
      const task = await persist(poll, this.#retryMs, signal);
      if (task.status === "ended" || (task.request && task.request.id !== past)) return task as Task<Output>;
      // A server that is stopping answers at once.
      await sleep(Math.max(0, firstPause - (performance.now() - began)), signal);
    }
  }

  /** Starts a task just once, and returns it when it has ended. If the signal aborts or answer throws, it is cancelled. */
  async run<Output = unknown>(order: NewTask, { answer, idempotencyKey, signal }: RunOptions = {}) {
    const once = { idempotencyKey: idempotencyKey || randomKey(), signal };
    const onRequest = order.onRequest ?? (answer ? "wait" : "deny");
    const { key } = await persist(() => this.start({ ...order, onRequest }, once), this.#retryMs, signal);
    const abandon = () => this.cancel(key, { signal: AbortSignal.timeout(cancelLimit) }).catch(() => {}); // the first error matters
    for (let past: string | undefined; ;) {
      const task = await this.wait<Output>(key, { past, signal }).catch(async (error: unknown) => {
        if (signal?.aborted) await abandon();
        throw error;
      });
      if (task.status === "ended" || !task.request) return task;
      past = task.request.id;
      if (!answer || onRequest === "deny") continue;
      try {
        await this.#decide(task.sessionId, past, await unlessAborted(answer(task.request, task), signal), signal);
      } catch (error) {
        await abandon();
        throw error;
      }
    }
  }

  async #decide(sessionId: string, requestId: string, answer: Answer, signal?: AbortSignal) {
    try {
      await persist(() => this.respond(sessionId, requestId, answer, { signal }), this.#retryMs, signal);
    } catch (error) {
      if (!refused(error, 404, 409)) throw error; // someone else has answered, or the task has ended
    }
  }

  /** Stops a task, or takes it out of the queue. It may take a moment more to end. */
  cancel(key: string, { signal }: Abortable = {}): Promise<Task> {
    return this.POST("/v1/tasks/{key}/cancel", { params: { path: { key } }, signal });
  }

  /** Gives a page of tasks, newest first. Its next is the before of the page that follows. */
  list({ signal, ...query }: TaskQuery & Abortable = {}): Promise<TaskPage> {
    return this.GET("/v1/tasks", { params: { query }, signal });
  }

  /** Answers a pending request of a session. */
  async respond(sessionId: string, requestId: string, answer: Answer, { signal }: Abortable = {}) {
    await this.session(sessionId).POST("/requests/{id}/respond", { params: { path: { id: requestId } }, body: answer, signal });
  }

  /** Replays a session and follows it, resuming by itself after a break. */
  events(sessionId: string, options: EventsOptions = {}): AsyncGenerator<ConversationEvent, void> {
    return sessionEvents(this.session(sessionId), new Outage(this.#retryMs), options);
  }
}

/** An answer may wait for a person, who need not be there. */
function unlessAborted<T>(work: T | Promise<T>, signal?: AbortSignal) {
  return new Promise<T>((resolve, reject) => {
    const abort = () => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    void Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}
