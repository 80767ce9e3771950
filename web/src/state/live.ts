import { type Endpoint, refused, type ConversationEvent } from "agentapi-client";
import { createContext, use } from "react";
import { follow, server } from "../lib/server";
import { Store, usePart } from "../lib/store";
import { readCache, windowTasks, writeCache } from "./cache";
import { blank, type Conversation, wholeTurns, withEvents, withPage } from "./conversation";

export type ExplorerTab = "tasks" | "timeline" | "links" | "files" | "subagents" | "session" | "mcp" | "webhook";

export interface OpenFile {
  path: string;
  line?: number;
  /** The change that a tool call or a task made, as a diff. */
  change?: string;
}

/** What is open beside or over the transcript. */
export interface View {
  explorer?: ExplorerTab;
  subagent?: string;
  file?: OpenFile;
  terminal?: { run?: string };
  search?: string;
  menu?: "mode" | "model";
  /** The turn to scroll to, or Infinity for the end. */
  jump?: { to: number };
}

const cacheDelay = 500;

/** One session as this tab follows it. */
export class Live {
  readonly api: Endpoint;
  readonly conversation = new Store(blank);
  readonly link = new Store<"connecting" | "live" | "lost">("connecting");
  readonly view = new Store<View>({});
  private lacking = new Set<string>();
  private paging: Promise<unknown> = Promise.resolve();

  /** slot names what the user keeps for the session. A lone session's id may change at a restart; its slot does not. */
  constructor(
    readonly id: string,
    readonly slot: string,
  ) {
    this.api = server.session(id);
  }

  /** Follows the session until the returned function is called. */
  start() {
    let stopped = false;
    let saving: number | undefined;
    const following = readCache(this.id).then((cached) => {
      if (stopped) return;
      if (cached) this.conversation.set(cached);
      return follow<ConversationEvent>(this.api, {
        path: () => {
          const { epoch, cursor } = this.conversation.get();
          const query = new URLSearchParams({ delta: "1", tail: String(windowTasks), ...(cursor && { epoch, since: cursor }) });
          return `/events?${query}`;
        },
        onEvents: (events) => {
          this.conversation.set(withEvents(this.conversation.get(), events));
          this.link.set("live");
          clearTimeout(saving);
          if (events.length > 0) saving = setTimeout(() => writeCache(this.id, this.conversation.get()), cacheDelay);
        },
        onLost: () => this.link.set("lost"),
      });
    });
    return () => {
      stopped = true;
      clearTimeout(saving);
      void following.then((stop) => stop?.());
    };
  }

  /** Loads so many more of the earlier tasks, or all of them. */
  loadEarlier(tasks?: number) {
    const first = () => wholeTurns(this.conversation.get())[0]?.id;
    const load = async () => {
      const before = first();
      if (!this.conversation.get().earlier || before === undefined) return;
      const page = await this.api.GET("/transcript", { params: { query: { before, tasks } } });
      const now = this.conversation.get();
      if (page.epoch === now.epoch && before === first()) this.conversation.set(withPage(now, page));
    };
    return (this.paging = this.paging.then(load, load));
  }

  /** Gives nothing where the agent or its directory lacks a feature, and then asks no more. */
  async unlessLacking<T>(feature: string, load: () => Promise<T>) {
    try {
      return this.lacking.has(feature) ? undefined : await load();
    } catch (error) {
      if (!refused(error, 400)) throw error;
      this.lacking.add(feature);
    }
  }

  /** The address of a picture, from the path that the server gave it. */
  address(path: string) {
    return `${this.api.url}/${path.replace(/^\//, "")}`;
  }
}

export const LiveContext = createContext<Live | undefined>(undefined);

/** Whether the session's machine is away, so that what was last seen of a task may be over. */
export const AwayContext = createContext(false);

export const useAway = () => use(AwayContext);

export const useLive = () => use(LiveContext)!;

export const useConversation = <Part>(pick: (conversation: Conversation) => Part) => usePart(useLive().conversation, pick);

export const useView = <Part>(pick: (view: View) => Part) => usePart(useLive().view, pick);

export const useStatus = () => useConversation(({ status }) => status);

/** Whether a turn is under way, which it also is while it waits for an answer. */
export const inTurn = ({ status, turns }: Conversation) =>
  status?.lifecycle === "running" || turns.at(-1)?.task?.status === "running";

/** Changes whenever a task starts or ends. */
export const useProgress = () =>
  useConversation(({ epoch, turns }) => `${epoch} ${turns.at(-1)?.id} ${turns.at(-1)?.task?.outcome}`);
