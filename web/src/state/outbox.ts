// A message is written down before it is sent, and stays until the server has taken it.
import { Refusal } from "../api/http";
import type { Dispatch } from "../api/types";
import { randomKey } from "../lib/browser";
import { messageOf } from "../lib/format";
import { saved } from "../lib/saved";
import { Store } from "../lib/store";
import type { Live } from "./live";

export interface Draft {
  text: string;
  /** The paths of uploaded files. */
  files: string[];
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

export const draftOf = (live: Live) => saved(`draft ${live.slot}`, noDraft);

export const outboxOf = (live: Live) => saved<Letter[]>(`outbox ${live.slot}`, []);

/** The keys of the letters that this tab is sending now. */
export const sending = new Store<string[]>([]);

const sendLimit = 60_000;

export const contentOf = ({ text, files }: Draft) => [text, ...files.map((path) => `@"${path}"`)].join("\n").trim();

export function post(live: Live, draft: Draft, dispatch: Dispatch) {
  const letter = { ...draft, dispatch, key: randomKey() };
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
export function addToDraft(live: Live, more: Partial<Draft>) {
  const { text, files } = draftOf(live).get();
  draftOf(live).set({
    text: [text, more.text].filter(Boolean).join("\n\n"),
    files: [...new Set([...files, ...(more.files ?? [])])],
  });
}
