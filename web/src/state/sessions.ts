import type { Schemas, Session, SessionsEvent } from "agentapi-client";
import { baseName, excerpt } from "../lib/format";
import { follow, needsToken, server } from "../lib/server";
import { Store } from "../lib/store";
import { pruneCache } from "./cache";

/** Both are undefined until the server has answered. */
export const sessions = new Store<Session[] | undefined>(undefined);
export const about = new Store<Schemas["ServerInfo"] | undefined>(undefined);
export const unreachable = new Store(false);

export const chosenID = new Store(new URLSearchParams(location.search).get("session"));

export function addressOf(id: string) {
  const url = new URL(location.href);
  url.searchParams.set("session", id);
  return url.href;
}

export function choose(id: string) {
  history.pushState(null, "", addressOf(id));
  chosenID.set(id);
}

/** Keeps a session in view when the list's order changes. */
export function stayOn(id: string) {
  history.replaceState(null, "", addressOf(id));
  chosenID.set(id);
}

addEventListener("popstate", () => chosenID.set(new URLSearchParams(location.search).get("session")));

/** Opens a session that was just made, which the stream may not have told of yet. */
export function open(made: Session) {
  const all = sessions.get() ?? [];
  if (!all.some(({ id }) => id === made.id)) sessions.set([made, ...all]);
  choose(made.id);
}

/** Moves on from a session that this tab has deleted. */
export function leave(id: string) {
  sessions.set(sessions.get()?.filter((session) => session.id !== id));
  if (chosenID.get() === id) chosenID.set(null);
}

export const titleOf = (session: Session) => session.title ?? excerpt(session.prompt ?? baseName(session.projectPath));

/** The server's names are written to begin a sentence, as in "The demo agent". */
export function nameOf(runtime: string) {
  const name = about.get()?.runtimes.find((known) => known.runtime === runtime)?.name ?? runtime;
  return name.replace(/^The (.)/, (_, first: string) => first.toUpperCase());
}

const rank = (session: Session) => (session.attention ? 0 : session.status === "running" ? 1 : 2);

export function followSessions() {
  let all = new Map<string, Session>();
  let synced = false;
  return follow<SessionsEvent>(server, {
    path: () => "/v1/events",
    onOpen: () => {
      [all, synced] = [new Map<string, Session>(), false];
      unreachable.set(false);
      needsToken.set(false); // another tab may have signed in
      const ask = () => server.GET("/v1/server").then((info) => about.set(info));
      ask().catch(() => setTimeout(() => void ask(), 2000));
    },
    onEvents: (events) => {
      let prune = false;
      for (const { name, data } of events) {
        if (name === "session.updated") all.set(data.id, data);
        if (name === "session.deleted") prune = all.delete(data.id);
        if (name === "sessions.synced") prune = synced = true;
      }
      if (!synced) return;
      sessions.set([...all.values()].sort((a, b) => rank(a) - rank(b) || b.updatedAt.localeCompare(a.updatedAt)));
      if (prune) void pruneCache((id) => all.has(id));
    },
    onLost: () => unreachable.set(true),
  });
}
