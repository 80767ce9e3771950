/** A reply that is not a success. */
export class Refusal extends Error {
  override name = "Refusal";

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** No whole reply came, so the server may or may not have acted. */
export class Unreachable extends Error {
  override name = "Unreachable";

  constructor(cause?: unknown) {
    super("The server cannot be reached.", { cause });
  }
}

export const refused = (error: unknown, ...statuses: number[]) => error instanceof Refusal && statuses.includes(error.status);

interface Problem {
  detail?: string;
  error?: string;
  errors?: { message?: string }[];
}

export async function refusalOf(response: Response) {
  const problem = (await response.json().catch(() => null)) as Problem | null; // a proxy may answer with a page
  const reason = problem?.errors?.[0]?.message || problem?.detail || problem?.error;
  return new Refusal(response.status, reason || `The server answered ${response.status}.`);
}

export const stranger = (url: string) => new Error(`${url} does not answer as agentapi does.`);

/** A browser does not tell where to. */
export const redirection = (url: string, { headers }: Response) =>
  new Error(
    `${url} redirects to ${headers.get("Location") ?? "another address"}, which a write does not follow: use the final address.`,
  );
