import type { components, paths } from "./schema.js";

export type Schemas = components["schemas"];
type JSONOf<Body extends { content: { "application/json": unknown } }> = Body["content"]["application/json"];
type Tasks = paths["/v1/tasks"];

export type NewTask = JSONOf<Tasks["post"]["requestBody"]>;
export type Task<Output = unknown> = Omit<JSONOf<Tasks["post"]["responses"][202]>, "output"> & { output?: Output };
export type TaskRequest = NonNullable<Task["request"]>;
export type TaskQuery = NonNullable<Tasks["get"]["parameters"]["query"]>;
export type TaskPage = JSONOf<Tasks["get"]["responses"][200]>;

export type Session = Schemas["AgentSession"];
export type Status = Schemas["Status"];
/** A task as the conversation API and its events have it. */
export type ConversationTask = Schemas["Task"];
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
  task_update: ConversationTask;
  item_update: Item;
  item_delta: Schemas["ItemDelta"];
  heartbeat: Schemas["Heartbeat"];
}>;

export type SessionsEvent = Events<{
  "session.updated": Session;
  "session.deleted": Schemas["SessionGone"];
  "node.updated": Schemas["Node"];
  "node.deleted": Schemas["NodeGone"];
  "sessions.synced": Schemas["SessionsSynced"];
}>;

export type TerminalEvent = Events<{ output: Schemas["ShellOutput"]; exit: Schemas["ShellExit"]; screen: Schemas["Screen"] }>;
