import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Session = Schemas["AgentSession"];
export type Status = Schemas["Status"];
export type Task = Schemas["Task"];
export type Item = Schemas["ItemUpdate"];
export type AgentRequest = Schemas["Request"];
export type Answer = Schemas["AnswerRequest"];
export type Queued = Schemas["Queued"];
export type Notice = Schemas["Notice"];
export type Dispatch = NonNullable<Schemas["MessageRequest"]["dispatch_mode"]>;

type Events<Payloads> = { [Name in keyof Payloads]: { name: Name; data: Payloads[Name]; id?: string } }[keyof Payloads];

export type ConversationEvent = Events<{
  session_sync: Schemas["SessionSync"];
  status_change: Status;
  agent_error: Notice;
  request_update: AgentRequest;
  queue_update: Schemas["QueueUpdate"];
  task_update: Task;
  item_update: Item;
  item_delta: Schemas["ItemDelta"];
}>;

export type SessionsEvent = Events<{
  "session.updated": Session;
  "session.deleted": Schemas["SessionGone"];
  "sessions.synced": Schemas["SessionsSynced"];
}>;

export type TerminalEvent = Events<{ output: Schemas["ShellOutput"]; exit: Schemas["ShellExit"]; screen: Schemas["Screen"] }>;
