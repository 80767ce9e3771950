// The end of each conversation is kept in the browser, to show at once and resume from. It is only
// a cache, so every failure counts as a miss.
import { createStore, delMany, get, keys, set, type UseStore } from "idb-keyval";
import { root } from "../lib/server";
import type { Conversation } from "./conversation";

export const windowTasks = 30;

let store: UseStore | undefined;

async function inCache<T>(work: (store: UseStore) => Promise<T>) {
  try {
    return await work((store ??= createStore(`agentapi ${root}`, "conversations")));
  } catch {
    return undefined;
  }
}

export const readCache = (session: string) => inCache((store) => get<Conversation>(session, store));

export function writeCache(session: string, conversation: Conversation) {
  if (conversation.cursor === undefined) return;
  const turns = conversation.turns.slice(-windowTasks);
  const earlier = conversation.earlier || turns.length < conversation.turns.length;
  void inCache((store) => set(session, { ...conversation, turns, earlier, notices: [] }, store));
}

export const pruneCache = (keep: (session: string) => boolean) =>
  inCache(async (store) =>
    delMany(
      (await keys<string>(store)).filter((session) => !keep(session)),
      store,
    ),
  );
