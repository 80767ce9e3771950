import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";
import { messageOf } from "./format";

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/**
 * Loads when version changes, and then every so often if asked. The last result stays meanwhile.
 * With no version it loads nothing.
 */
export function useLoad<T>(version: string | undefined, load: (signal: AbortSignal) => Promise<T>, everyMs?: number) {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const start = useEffectEvent(load);
  useEffect(() => {
    if (version === undefined) return;
    const life = new AbortController();
    let timer: number | undefined;
    const run = async () => {
      const result = await start(life.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (life.signal.aborted) return;
      setLoaded(result);
      if (everyMs) timer = setTimeout(() => void run(), everyMs);
    };
    void run();
    return () => {
      life.abort();
      clearTimeout(timer);
    };
  }, [version, everyMs]);
  return loaded;
}

/** The present time, renewed at this interval if there is one. */
export function useNow(everyMs?: number) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

/** Whether the component has been there for this long. */
export function useAfter(ms: number) {
  const [passed, setPassed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setPassed(true), ms);
    return () => clearTimeout(timer);
  }, [ms]);
  return passed;
}

export function useKeys(onKey: (event: KeyboardEvent) => void) {
  const listener = useEffectEvent(onKey);
  useEffect(() => {
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}

const narrow = matchMedia("(max-width: 900px)");

function onNarrowChange(listener: () => void) {
  narrow.addEventListener("change", listener);
  return () => narrow.removeEventListener("change", listener);
}

/** Whether panels must cover the conversation, having no room beside it. */
export const useNarrow = () => useSyncExternalStore(onNarrowChange, () => narrow.matches);

export const hasTouchKeyboard = () => matchMedia("(pointer: coarse)").matches;

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

export const useVisible = () => useSyncExternalStore(onVisibilityChange, () => !document.hidden);
