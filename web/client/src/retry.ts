import { refused, Unreachable } from "./errors.js";

export const firstPause = 250;
export const longestPause = 5_000;

export const longer = (pause: number) => Math.min(pause * 2, longestPause);

const sleepers = new Set<() => void>();

/** Ends the pause of everything that waits to try again, as when the network is back. */
export const reconnectNow = () => sleepers.forEach((wake) => wake());

export async function sleep(ms: number, signal?: AbortSignal) {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      sleepers.delete(wake);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    sleepers.add(wake);
    signal?.addEventListener("abort", wake);
  });
  signal?.throwIfAborted();
}

/** A time in which the server is away. */
export class Outage {
  private began?: number;

  constructor(private readonly limitMs: number) {}

  /** Throws the error, unless a restart would explain it and there is still time. */
  bear(error: unknown) {
    this.began ??= performance.now();
    const passing = error instanceof Unreachable || refused(error, 502, 503, 504);
    if (!passing || performance.now() - this.began >= this.limitMs) throw error;
  }

  end() {
    this.began = undefined;
  }
}

/** Repeats a call through an outage. The call must be safe to repeat. */
export async function persist<T>(call: () => Promise<T>, limitMs: number, signal?: AbortSignal) {
  const outage = new Outage(limitMs);
  for (let pause = firstPause; ; pause = longer(pause)) {
    try {
      return await call();
    } catch (error) {
      outage.bear(error);
    }
    await sleep(pause, signal);
  }
}
