import type { Schemas } from "agentapi-client";
import { ArrowLeft } from "lucide-react";
import { between } from "../lib/format";
import { useLoad, useNow } from "../lib/hooks";
import { useLive, useView } from "../state/live";
import { useSubagents } from "../state/subagents";
import { Prompt, Steps } from "../transcript/Steps";
import { type Shown, stepsOf } from "../transcript/steps";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { Rows } from "./Rows";

type Subagent = Schemas["Subagent"];

const states = {
  running: ["Working", "busy"],
  completed: ["Done", "good"],
  failed: ["Failed", "bad"],
  unknown: ["Unknown", "muted"],
};

function Summary({ subagent }: { subagent: Subagent }) {
  const running = subagent.status === "running";
  const now = useNow(running ? 1000 : undefined);
  const [label, tone] = states[subagent.status];
  return (
    <>
      <b>{subagent.description ?? "Subagent"}</b>
      <small>
        <span className={`state ${tone}`}>{label}</span> <span>{subagent.agent_type}</span>
        <span>{between(subagent.started_at, running ? now : subagent.updated_at)}</span>
      </small>
    </>
  );
}

const itemsOf = (messages: Schemas["RichMessage"][]) =>
  messages
    .flatMap(({ content, role, timestamp }) => content.map((block) => ({ block, role, timestamp })))
    .map(({ block, role, timestamp }, id): Shown => ({
      ...block,
      id,
      kind: block.type === "tool_use" ? "tool_call" : block.type,
      text: block.text ?? block.thinking ?? "",
      time: timestamp,
      from_user: role === "user" && block.type === "text",
    }));

function SubagentSteps({ subagent }: { subagent: Subagent }) {
  const { api, view } = useLive();
  const load = (signal: AbortSignal) => api.GET("/subagents/{id}", { params: { path: { id: subagent.id } }, signal });
  const { data, error } = useLoad(`${subagent.status} ${subagent.updated_at}`, load);
  return (
    <div className="scroller padded flow">
      <Button tone="quiet" autoFocus onClick={() => view.patch({ subagent: undefined })}>
        <ArrowLeft /> All subagents
      </Button>
      <div className="row">
        <Summary subagent={subagent} />
      </div>
      <Problem text={error} />
      {data?.prompt && <Prompt item={{ text: data.prompt }} label="Its task" />}
      {data && <Steps steps={stepsOf(itemsOf(data.messages))} />}
    </div>
  );
}

export function Subagents() {
  const { view } = useLive();
  const all = useSubagents();
  const chosenID = useView(({ subagent }) => subagent);
  const chosen = all?.find(({ id }) => id === chosenID);
  if (chosen) return <SubagentSteps key={chosen.id} subagent={chosen} />;
  return (
    <Rows rows={all ?? []} none="The agent has run no subagent.">
      {(subagent) => (
        <button key={subagent.id} type="button" className="row" onClick={() => view.patch({ subagent: subagent.id })}>
          <Summary subagent={subagent} />
        </button>
      )}
    </Rows>
  );
}
