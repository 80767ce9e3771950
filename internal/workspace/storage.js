// A sandboxed page has no storage, and throws when it asks for some.
(() => {
  const provide = (owner, name, property) => {
    try { owner[name]; } catch { Object.defineProperty(owner, name, property); }
  };
  for (const name of ["localStorage", "sessionStorage"]) {
    const value = Object.create({
      getItem(key) { return Object.hasOwn(this, key) ? String(this[key]) : null; },
      setItem(key, text) { this[key] = String(text); },
      removeItem(key) { delete this[key]; },
      clear() { for (const key of Object.keys(this)) delete this[key]; },
      key(i) { return Object.keys(this)[i] ?? null; },
      get length() { return Object.keys(this).length; },
    });
    provide(window, name, { value });
  }
  const jar = new Map();
  provide(document, "cookie", {
    get: () => [...jar.values()].join("; "),
    set(text) {
      const pair = String(text).split(";")[0].trim(), name = pair.split("=")[0];
      const expires = /;\s*expires=([^;]*)/i.exec(text)?.[1];
      if (/;\s*max-age=(0|-)/i.test(text) || Date.parse(expires) < Date.now()) jar.delete(name);
      else jar.set(name, pair);
    },
  });
})();
