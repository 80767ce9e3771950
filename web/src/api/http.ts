import createClient from "openapi-fetch";
import { Store } from "../lib/store";
import type { paths } from "./schema";

/** The server that served this page, with whatever prefix a proxy gave it. Ends in a slash. */
export const root = new URL("..", document.baseURI).href;

/** True from a 401 until the next sign-in. */
export const needsToken = new Store(false);

/** A reply that is not a success. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const refused = (error: unknown, status: number) => error instanceof Refusal && error.status === status;

interface Problem {
  detail?: string;
  error?: string;
  errors?: { message?: string }[];
}

/** As fetch, but every failure is an error that a person can read. */
export async function request(input: Request): Promise<Response> {
  const response = await fetch(input).catch((error: unknown) => {
    throw input.signal.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) needsToken.set(true);
  const problem = (await response.json().catch(() => ({}))) as Problem; // a proxy may answer with a page
  const reason = problem.errors?.[0]?.message || problem.detail || problem.error;
  throw new Refusal(response.status, reason ?? `The server answered ${response.status}.`);
}

export const apiAt = (base: string) => createClient<paths>({ baseUrl: base, fetch: request });
export type API = ReturnType<typeof apiAt>;

export const server = apiAt(root);

/** The body of a reply. A failure has already been thrown by request. */
export const body = async <T>(reply: Promise<{ data?: T }>) => (await reply).data as T;
