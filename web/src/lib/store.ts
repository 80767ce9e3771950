import { useSyncExternalStore } from "react";

/** A value that is replaced, never changed in place, and tells who listens. */
export class Store<T> {
  private listeners = new Set<() => void>();

  constructor(private value: T) {}

  get = () => this.value;

  set(value: T) {
    if (Object.is(value, this.value)) return;
    this.value = value;
    this.listeners.forEach((listener) => listener());
  }

  patch(change: Partial<T>) {
    this.set({ ...this.value, ...change });
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };
}

export const useStore = <T>(store: Store<T>) => useSyncExternalStore(store.subscribe, store.get);

/** Follows one part of a store. pick must give the same object for as long as that part is the same. */
export const usePart = <T, Part>(store: Store<T>, pick: (value: T) => Part) =>
  useSyncExternalStore(store.subscribe, () => pick(store.get()));
