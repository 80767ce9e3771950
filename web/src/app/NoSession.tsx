import { Plus } from "lucide-react";
import { NoMachine } from "../fleet/NoMachine";
import { usePart, useStore } from "../lib/store";
import { contentOf, draftOf, outboxOf } from "../state/outbox";
import { about, chosenID, machines } from "../state/sessions";
import { CodeBlock } from "../text/Code";
import { Button } from "../ui/Button";
import { embedded } from "./mode";
import { offerNewSession } from "./NewSession";

/** No other session takes the place of one that is gone, or it would get what was being typed. */
function Gone({ slot, others }: { slot: string; others: boolean }) {
  const unsent = [...useStore(outboxOf({ slot })), useStore(draftOf({ slot }))].map(contentOf).filter(Boolean);
  return (
    <>
      <h1>This session is gone</h1>
      {unsent.length > 0 && <p className="muted">You had not sent this:</p>}
      {unsent.map((text, i) => (
        <CodeBlock key={i} code={text} />
      ))}
      {others && !embedded && <Button onClick={() => chosenID.set(null)}>Open another session</Button>}
    </>
  );
}

export function NoSession({ others, showFleet }: { others: boolean; showFleet?: () => void }) {
  const chosen = useStore(chosenID);
  const online = usePart(machines, (all) => all.some((machine) => machine.online));
  const stranded = useStore(about)?.hub && !online;
  return (
    <main className="empty">
      {chosen ? (
        <Gone slot={chosen} others={others} />
      ) : stranded ? (
        <NoMachine />
      ) : (
        <>
          <h1>No sessions yet</h1>
          <p className="muted">A session is an agent at work in a folder.</p>
        </>
      )}
      {!stranded && (
        <Button tone="primary" onClick={() => offerNewSession()}>
          <Plus /> New session
        </Button>
      )}
      {showFleet && <Button onClick={showFleet}>Show the fleet</Button>}
    </main>
  );
}
