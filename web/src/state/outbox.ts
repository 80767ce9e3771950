// A message is written down before it is sent, and stays until the server has taken it.
import { randomKey, Refusal, type Dispatch } from "agentapi-client";
import { baseName, messageOf } from "../lib/format";
import { saved } from "../lib/saved";
import { Store } from "../lib/store";
import type { Live } from "./live";
import { tell } from "./toasts";

export interface Draft {
  text: string;
  /** The paths of uploaded files. */
  files: string[];
  /** The session that has those files, or that a letter went to. A server with no state file has a new one after a restart. */
  session?: string;
}

export interface Letter extends Draft {
  /** The Idempotency-Key: however often the letter is sent, it runs once. */
  key: string;
  dispatch: Dispatch;
  error?: string;
  /** The server is known not to have it, so it is safe to send it as another message. */
  refused?: boolean;
}

export const noDraft: Draft = { text: "", files: [] };

export const draftOf = ({ slot }: { slot: string }) => saved(`draft ${slot}`, noDraft);

export const outboxOf = ({ slot }: { slot: string }) => saved<Letter[]>(`outbox ${slot}`, []);

/** The keys of the letters that this tab is sending now. */
export const sending = new Store<string[]>([]);

const sendLimit = 60_000;

export const contentOf = ({ text, files }: Draft) => [text, ...files.map((path) => `@"${path}"`)].join("\n").trim();

export function post(live: Live, draft: Draft, dispatch: Dispatch) {
  const letter = { ...draft, dispatch, session: live.id, key: randomKey() };
  outboxOf(live).set([...outboxOf(live).get(), letter]);
  send(live, letter, true);
}

// One at a time, so that messages typed in quick succession keep their order.
let line = Promise.resolve();

export function send(live: Live, letter: Letter, surelyUnsent = letter.refused) {
  const amend = (change: Partial<Letter>) =>
    outboxOf(live).set(
      outboxOf(live)
        .get()
        .map((old) => (old.key === letter.key ? { ...old, ...change } : old)),
    );
  sending.set([...sending.get(), letter.key]);
  amend({ refused: false });
  line = line.then(async () => {
    try {
      await live.api.POST("/message", {
        params: { header: { "Idempotency-Key": letter.key } },
        body: { type: "user", content: contentOf(letter), dispatch_mode: letter.dispatch },
        signal: AbortSignal.timeout(sendLimit),
      });
      discard(live, letter);
    } catch (error) {
      amend({ error: messageOf(error), refused: surelyUnsent && error instanceof Refusal && error.status < 500 });
    }
    sending.set(sending.get().filter((key) => key !== letter.key));
  });
}

export function discard(live: Live, letter: Letter) {
  outboxOf(live).set(
    outboxOf(live)
      .get()
      .filter(({ key }) => key !== letter.key),
  );
}

/** Adds to the draft, and loses none of what is there. */
export function addToDraft(live: Live, { text, files = [], session = live.id }: Partial<Draft>) {
  if (session !== live.id) tellLost(files);
  const draft = draftOf(live).get();
  const all = [...new Set([...draft.files, ...(session === live.id ? files : [])])];
  draftOf(live).set({ text: [draft.text, text].filter(Boolean).join("\n\n"), files: all, session: live.id });
}

function tellLost(files: string[]) {
  if (files.length > 0)
    tell({ text: `The server has restarted. Attach again: ${files.map(baseName).join(", ")}`, failure: true });
}

export function dropLostFiles(live: Live) {
  const { files, session } = draftOf(live).get();
  if (files.length === 0 || session === live.id) return;
  tellLost(files);
  draftOf(live).patch({ files: [] });
}
