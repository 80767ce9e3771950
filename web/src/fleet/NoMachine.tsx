import { usePart } from "../lib/store";
import { machines } from "../state/sessions";
import { CodeBlock } from "../text/Code";

export function NoMachine() {
  const some = usePart(machines, (all) => all.length > 0);
  return (
    <>
      <h1>{some ? "No machine is online" : "No machines yet"}</h1>
      <p className="muted">To add one, run this where the hub runs:</p>
      <CodeBlock code="agentapi-hub node add NAME" />
      <p className="muted">It prints a command. Run that on the machine, in the folder of its projects.</p>
    </>
  );
}
