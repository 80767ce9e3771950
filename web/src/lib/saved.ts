import { root } from "./server";
import { Store } from "./store";

/** A store that outlives the page, and that all tabs of this server share. */
class Saved<T> extends Store<T> {
  constructor(
    private key: string,
    private blank: T,
  ) {
    super(blank);
    this.load();
    addEventListener("storage", (event) => event.key === key && this.load());
  }

  private load() {
    try {
      const text = localStorage.getItem(this.key);
      super.set(text === null ? this.blank : (JSON.parse(text) as T));
    } catch {
      // A framed page may have no storage.
    }
  }

  override set(value: T) {
    super.set(value);
    const text = JSON.stringify(value);
    try {
      localStorage.removeItem(this.key); // so that a value too big to keep leaves no older one
      if (text !== JSON.stringify(this.blank)) localStorage.setItem(this.key, text);
      unsaved.delete(this);
    } catch {
      unsaved.add(this);
    }
  }
}

const unsaved = new Set<unknown>();
addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

const stores = new Map<string, unknown>();

export function saved<T>(name: string, blank: T): Store<T> {
  if (!stores.has(name)) stores.set(name, new Saved(`agentapi ${root} ${name}`, blank));
  return stores.get(name) as Store<T>;
}
