import { Trash2 } from "lucide-react";
import { excerpt } from "../lib/format";
import { useStore } from "../lib/store";
import { useLive } from "../state/live";
import { addToDraft, contentOf, discard, type Letter, outboxOf, send, sending } from "../state/outbox";
import { Button, CopyButton, IconButton } from "../ui/Button";

/** The messages that the server has not confirmed. */
export function Outbox() {
  const live = useLive();
  const underWay = useStore(sending);
  const edit = (letter: Letter) => {
    addToDraft(live, letter);
    discard(live, letter);
  };
  return useStore(outboxOf(live)).map((letter) => (
    <div
      key={letter.key}
      className={letter.error ? "strip letter failed" : "strip letter"}
      role="group"
      aria-label="Unsent message"
    >
      <div className="grow">
        <div className="clip">{excerpt(contentOf(letter))}</div>
        {underWay.includes(letter.key) ? (
          <small>Sending…</small>
        ) : (
          <small role="alert" className="bad">
            {letter.error ?? "Not confirmed."} {letter.refused ? "It was not sent." : "A retry will not run it twice."}
          </small>
        )}
      </div>
      {!underWay.includes(letter.key) && (
        <>
          <Button onClick={() => send(live, letter)}>Retry</Button>
          {letter.refused ? (
            <Button onClick={() => edit(letter)}>Edit</Button>
          ) : (
            <CopyButton text={contentOf(letter)} label="Copy the message" />
          )}
          <IconButton icon={Trash2} label="Discard" onClick={() => discard(live, letter)} />
        </>
      )}
    </div>
  ));
}
