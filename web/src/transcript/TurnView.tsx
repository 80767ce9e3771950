import type { Schemas, ConversationTask } from "agentapi-client";
import { Copy, Download, Ellipsis, Eye, GitFork, History } from "lucide-react";
import { memo } from "react";
import { forkSession } from "../app/sessionActions";
import { copy, download } from "../lib/browser";
import { between, clock, excerpt, short, usd } from "../lib/format";
import { useNow } from "../lib/hooks";
import { usePart } from "../lib/store";
import { promptOf, type Turn } from "../state/conversation";
import { useAway, useConversation, useLive } from "../state/live";
import { about, nameOf } from "../state/sessions";
import { attempt } from "../state/toasts";
import { CodeBlock } from "../text/Code";
import { showDialog } from "../ui/ask";
import { IconButton } from "../ui/Button";
import { Mark } from "../ui/Mark";
import { Menu, MenuItem } from "../ui/Menu";
import { Modal } from "../ui/Modal";
import { Changes, offerRewind } from "./Changes";
import { asMarkdown } from "./export";
import { useFacts } from "./facts";
import { Prompt, Steps } from "./Steps";
import { stateOf, stepsOf, unshownOutput } from "./steps";

export function State({ turn }: { turn: Turn }) {
  const { label, tone } = stateOf(turn, useAway());
  return <span className={`state ${tone}`}>{label}</span>;
}

function Elapsed({ task }: { task: ConversationTask }) {
  const now = useNow(task.ended_at ? undefined : 1000);
  return <span>{between(task.started_at, task.ended_at ?? now)}</span>;
}

function Cost({ cost: { tokens, models, ...cost } }: { cost: Schemas["Cost"] }) {
  const input = tokens.input + tokens.cache_read + tokens.cache_write;
  const detail = `${short(input)} tokens in (${short(tokens.cache_read)} cached), ${short(tokens.output)} out`;
  const priced = models.some((model) => model.priced);
  return <span title={detail}>{priced ? usd(cost.usd) : `${short(input + tokens.output)} tokens`}</span>;
}

function TaskMenu({ turn, task, rewinds }: { turn: Turn; task: ConversationTask; rewinds: boolean }) {
  const live = useLive();
  const hosting = usePart(about, (info) => info?.hosting);
  const forks = useConversation(({ status }) => status?.capabilities.fork);
  const preview = () =>
    showDialog((close) => (
      <Modal title="The task as Markdown" shape="large" onClose={close}>
        <pre tabIndex={0}>{asMarkdown(turn)}</pre>
      </Modal>
    ));
  return (
    <Menu button={<IconButton icon={Ellipsis} label="Task menu" />}>
      <MenuItem icon={Eye} run={preview}>
        Preview as Markdown
      </MenuItem>
      <MenuItem icon={Copy} run={() => attempt(copy(asMarkdown(turn)))}>
        Copy as Markdown
      </MenuItem>
      <MenuItem icon={Download} run={() => download(`task-${task.id}.md`, "text/markdown", asMarkdown(turn))}>
        Export as Markdown
      </MenuItem>
      {hosting && forks && task.outcome && (
        <MenuItem icon={GitFork} run={() => attempt(forkSession(live.id, promptOf(turn)?.step))}>
          Fork from here
        </MenuItem>
      )}
      {rewinds && (
        <MenuItem icon={History} run={() => offerRewind(live, task)}>
          Rewind files to before this…
        </MenuItem>
      )}
    </Menu>
  );
}

function Speaker() {
  const agent = useConversation(({ status }) => status?.agent_type ?? "");
  return (
    <div className="speaker">
      <Mark agent={agent} /> {nameOf(agent)}
    </div>
  );
}

function TaskView({ turn, task, query }: { turn: Turn; task: ConversationTask; query: string }) {
  const { cost, changes } = useFacts(task);
  const prompt = promptOf(turn);
  const steps = stepsOf(turn.items.filter((item) => item !== prompt));
  const output = unshownOutput(turn);
  const unanswered = turn.requests.filter(
    ({ status, response_capability }) => status !== "resolved" && response_capability === "message",
  );
  return (
    <article className="turn" aria-label={`Task: ${excerpt(task.prompt, 60)}`}>
      <div className="rail">
        <State turn={turn} />
        <time dateTime={task.started_at}>{clock(task.started_at)}</time>
        <Elapsed task={task} />
        {cost && cost.calls > 0 && <Cost cost={cost} />}
        <TaskMenu turn={turn} task={task} rewinds={changes !== undefined} />
      </div>
      <div className="flow">
        <Prompt item={prompt ?? { text: task.prompt }} />
        {steps.length > 0 && <Speaker />}
        <Steps steps={steps} requests={turn.requests} query={query} />
        {output && (
          <div role="group" aria-label="Output">
            <p className="note">Output</p>
            <CodeBlock code={output} language="json" />
          </div>
        )}
        {unanswered.map(({ id, title }) => (
          <p key={id} className="note">
            The agent stopped waiting for “{title}”. You can still answer with a message.
          </p>
        ))}
        {task.errors?.map((error, i) => (
          <p key={i} className={task.outcome === "cancelled" ? "note raw" : "problem raw"}>
            {error}
          </p>
        ))}
        {changes && changes.files.length > 0 && <Changes task={task} changes={changes} />}
      </div>
    </article>
  );
}

export const TurnView = memo(function TurnView({ turn, query }: { turn: Turn; query: string }) {
  if (turn.task) return <TaskView turn={turn} task={turn.task} query={query} />;
  const prompt = promptOf(turn);
  return (
    <div className="turn">
      <div className="flow">
        {prompt && <Prompt item={prompt} />}
        <Speaker />
        <Steps steps={stepsOf(turn.items.filter((item) => item !== prompt))} query={query} />
      </div>
    </div>
  );
});
