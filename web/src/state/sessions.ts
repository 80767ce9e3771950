import type { Schemas, Session, SessionsEvent } from "agentapi-client";
import { baseName, excerpt } from "../lib/format";
import { follow, needsToken, server } from "../lib/server";
import { Store } from "../lib/store";
import { pruneCache } from "./cache";

/** Both are undefined until the server has answered. */
export const sessions = new Store<Session[] | undefined>(undefined);
export const about = new Store<Schemas["ServerInfo"] | undefined>(undefined);
export const unreachable = new Store(false);

export type Machine = Schemas["Node"];

/** The nodes of a hub, by name. A server has none. */
export const machines = new Store<Machine[]>([]);

/** The sessions as the stream has them, by id. */
let known = new Map<string, Session>();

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
  if (!known.has(made.id)) {
    known.set(made.id, made);
    sessions.set([made, ...(sessions.get() ?? [])]);
  }
  choose(made.id);
}

/** Moves on from a session that this tab has deleted. */
export function leave(id: string) {
  known.delete(id);
  sessions.set(sessions.get()?.filter((session) => session.id !== id));
  if (chosenID.get() === id) chosenID.set(null);
}

export const titleOf = (session: Session) => session.title ?? excerpt(session.prompt ?? baseName(session.projectPath));

export const sessionFits = (session: Session, query: string) =>
  query === "" || [titleOf(session), session.tag, session.projectPath, session.runtime].join("\n").toLowerCase().includes(query);

/** The server's names are written to begin a sentence, as in "The demo agent". */
export function nameOf(runtime: string) {
  const name = about.get()?.runtimes.find((known) => known.runtime === runtime)?.name ?? runtime;
  return name.replace(/^The (.)/, (_, first: string) => first.toUpperCase());
}

export const works = (session: Session) => session.status === "running" && !session.nodeAway;

const rank = (session: Session) => (session.attention ? 0 : works(session) ? 1 : 2);

const byName = new Intl.Collator("en", { numeric: true });

function askAbout() {
  const ask = () => server.GET("/v1/server").then((info) => about.set(info));
  ask().catch(() => setTimeout(() => void ask(), 2000));
}

/** A hub names only the agents of the machines that were online when it was asked. */
function hasNewAgent({ online, runtimes = [] }: Machine) {
  const named = about.get()?.runtimes;
  return online && named && runtimes.some((id) => !named.some(({ runtime }) => runtime === id));
}

export function followSessions() {
  let fleet = new Map<string, Machine>();
  let synced = false;
  return follow<SessionsEvent>(server, {
    path: () => "/v1/events",
    onOpen: () => {
      [known, fleet, synced] = [new Map<string, Session>(), new Map<string, Machine>(), false];
      unreachable.set(false);
      needsToken.set(false); // another tab may have signed in
      askAbout();
    },
    onEvents: (events) => {
      for (const { name, data } of events) {
        // Nobody can answer a machine that is away.
        if (name === "session.updated") known.set(data.id, data.nodeAway ? { ...data, attention: undefined } : data);
        if (name === "session.deleted") known.delete(data.id);
        if (name === "node.updated") fleet.set(data.name, data);
        if (name === "node.deleted") fleet.delete(data.name);
        if (name === "sessions.synced") synced = true;
      }
      if (!synced) return;
      machines.set([...fleet.values()].sort((a, b) => byName.compare(a.name, b.name)));
      sessions.set([...known.values()].sort((a, b) => rank(a) - rank(b) || b.updatedAt.localeCompare(a.updatedAt)));
      if (events.some(({ name }) => name === "session.deleted" || name === "sessions.synced"))
        void pruneCache((id) => known.has(id));
      if (events.some(({ name, data }) => name === "node.updated" && hasNewAgent(data))) askAbout();
    },
    onLost: () => unreachable.set(true),
  });
}
