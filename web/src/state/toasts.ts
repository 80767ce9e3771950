import { messageOf } from "../lib/format";
import { Store } from "../lib/store";

export interface Toast {
  text: string;
  failure?: boolean;
  stays?: boolean;
  action?: { label: string; run: () => Promise<unknown> };
}

export const toasts = new Store<Toast[]>([]);

export const dismiss = (toast: Toast) => toasts.set(toasts.get().filter((other) => other !== toast));

const lifeMs = 6000;

/** A failure or an offer stays until it is closed. */
export function tell(toast: Toast) {
  toasts.set([...toasts.get().filter(({ text }) => text !== toast.text), toast].slice(-3));
  if (!toast.failure && !toast.action && !toast.stays) setTimeout(() => dismiss(toast), lifeMs);
}

/** Lets work go on, and tells the user if it fails. */
export function attempt(work: Promise<unknown>) {
  work.catch((error: unknown) => tell({ text: messageOf(error), failure: true }));
}
