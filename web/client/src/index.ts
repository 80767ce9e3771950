export { Client, type RunOptions, type StartOptions, type WaitOptions } from "./client.js";
export { Endpoint, type Options, randomKey } from "./endpoint.js";
export { Refusal, refused, Unreachable } from "./errors.js";
export type { EventsOptions } from "./events.js";
export { reconnectNow } from "./retry.js";
export { follow, type Follower } from "./stream.js";
export type * from "./types.js";
