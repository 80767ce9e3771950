import type { AgentRequest, ConversationEvent, Item, Notice, Queued, Schemas, Status, ConversationTask } from "agentapi-client";

/** A task with all that happened in it. What the agent said before the first task is a turn too. */
export interface Turn {
  id: number;
  task?: ConversationTask;
  items: Item[];
  requests: AgentRequest[];
}

export interface Conversation {
  epoch: string;
  /** Where the stream can resume. */
  cursor?: string;
  /** The server has tasks before these. */
  earlier: boolean;
  turns: Turn[];
  pending: AgentRequest[];
  queue: Queued[];
  notices: Notice[];
  status?: Status;
}

export const blank: Conversation = { epoch: "", earlier: false, turns: [], pending: [], queue: [], notices: [] };

const beforeAnyTask = -1;

export const promptOf = (turn: Turn) => turn.items.find((item) => item.from_user && item.message_id === turn.id);

export const noticeKey = (notice: Notice) => `${notice.time} ${notice.message.slice(0, 80)}`;

/** Where an id is, or belongs, in a list that is sorted by id. */
function placeOf(list: { id: number }[], id: number) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle]!.id < id) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Makes the next conversation. Each turn is copied once, and only if it changes, so the others need no new render. */
class Editor {
  next: Conversation;
  private copied = new Set<Turn>();

  constructor(before: Conversation) {
    this.next = { ...before, turns: [...before.turns] };
  }

  turn(id: number) {
    const { turns } = this.next;
    const at = placeOf(turns, id);
    const old = turns[at]?.id === id ? turns[at] : undefined;
    if (old && this.copied.has(old)) return old;
    const turn: Turn = { id, task: old?.task, items: [...(old?.items ?? [])], requests: old?.requests ?? [] };
    turns.splice(at, old ? 1 : 0, turn);
    this.copied.add(turn);
    return turn;
  }

  item(update: Item, replace = true) {
    const follows = (turn: Turn) => (turn.items[0]?.id ?? Infinity) <= update.id;
    const { items } = this.turn(update.task_id ?? this.next.turns.findLast(follows)?.id ?? beforeAnyTask);
    const at = placeOf(items, update.id);
    const old = items[at]?.id === update.id ? items[at] : undefined;
    if (!old) items.splice(at, 0, update);
    else if (replace) items[at] = { ...update, text: update.append ? old.text + update.text : update.text };
  }

  delta({ id, text }: Schemas["ItemDelta"]) {
    const owner = this.next.turns.findLast(({ items }) => items[placeOf(items, id)]?.id === id);
    const item = owner?.items[placeOf(owner.items, id)];
    if (item) this.item({ ...item, text, append: true });
  }

  request(request: AgentRequest) {
    const put = (list: AgentRequest[]) =>
      list.some(({ id }) => id === request.id) ? list.map((old) => (old.id === request.id ? request : old)) : [...list, request];
    this.next.pending = put(this.next.pending).filter(({ status }) => status === "pending");
    if (request.task_id === undefined) return;
    const turn = this.turn(request.task_id);
    turn.requests = put(turn.requests);
  }

  event(event: ConversationEvent) {
    switch (event.name) {
      case "session_sync":
        if (event.data.full) this.next = { ...blank, turns: [], status: this.next.status, earlier: event.data.earlier ?? false };
        this.next.epoch = event.data.epoch;
        break;
      case "status_change":
        this.next.status = event.data;
        break;
      case "agent_error":
        this.next.notices = [...this.next.notices.filter((old) => noticeKey(old) !== noticeKey(event.data)), event.data].slice(
          -100,
        );
        break;
      case "queue_update":
        this.next.queue = event.data.queue;
        break;
      case "task_update":
        this.turn(event.data.id).task = event.data;
        break;
      case "request_update":
        this.request(event.data);
        break;
      case "item_update":
        this.item(event.data);
        break;
      case "item_delta":
        this.delta(event.data);
    }
    this.next.cursor = event.id ?? this.next.cursor;
  }
}

export function withEvents(before: Conversation, events: ConversationEvent[]): Conversation {
  const editor = new Editor(before);
  events.forEach((event) => editor.event(event));
  return editor.next;
}

interface Page {
  earlier: boolean;
  tasks: ConversationTask[];
  items: Item[];
  requests: AgentRequest[];
}

/** Adds earlier tasks. Where the stream has already told of something, it is the newer. */
export function withPage(before: Conversation, page: Page): Conversation {
  const editor = new Editor(before);
  for (const task of page.tasks) editor.turn(task.id).task ??= task;
  for (const item of page.items) editor.item(item, false);
  for (const request of page.requests) if (request.status !== "pending") editor.request(request);
  return { ...editor.next, earlier: page.earlier };
}

/** Leaves out a turn of which only a late change has come, with its start still on the server. */
export function wholeTurns({ turns, earlier }: Pick<Conversation, "turns" | "earlier">) {
  return earlier ? turns.slice(Math.max(0, turns.findIndex(promptOf))) : turns;
}
