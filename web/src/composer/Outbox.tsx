import { Trash2 } from "lucide-react";
import { excerpt } from "../lib/format";
import { usePart, useStore } from "../lib/store";
import { useLive } from "../state/live";
import { addToDraft, contentOf, discard, type Letter, outboxOf, send, sending } from "../state/outbox";
import { Button, CopyButton, IconButton } from "../ui/Button";

function Unsent({ letter }: { letter: Letter }) {
  const live = useLive();
  const underWay = usePart(sending, (keys) => keys.includes(letter.key));
  // Only the session that it went to can tell a retry from a new message.
  const retries = letter.session === live.id;
  const doubt = retries ? "A retry will not run it twice." : "It may have run before the server restarted.";
  const edit = () => {
    addToDraft(live, letter);
    discard(live, letter);
  };
  return (
    <div className={letter.error ? "strip letter failed" : "strip letter"} role="group" aria-label="Unsent message">
      <div className="grow">
        <div className="clip">{excerpt(contentOf(letter))}</div>
        {underWay ? (
          <small>Sending…</small>
        ) : (
          <small role="alert" className="bad">
            {letter.error ?? "Not confirmed."} {letter.refused ? "It was not sent." : doubt}
          </small>
        )}
      </div>
      {!underWay && (
        <>
          {retries && <Button onClick={() => send(live, letter)}>Retry</Button>}
          {letter.refused || !retries ? (
            <Button onClick={edit}>Edit</Button>
          ) : (
            <CopyButton text={contentOf(letter)} label="Copy the message" />
          )}
          <IconButton icon={Trash2} label="Discard" onClick={() => discard(live, letter)} />
        </>
      )}
    </div>
  );
}

/** The messages that the server has not confirmed. */
export function Outbox() {
  return useStore(outboxOf(useLive())).map((letter) => <Unsent key={letter.key} letter={letter} />);
}
