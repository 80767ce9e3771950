import { refused, type Schemas } from "agentapi-client";
import { useState } from "react";
import { between, clock } from "../lib/format";
import { useNow } from "../lib/hooks";
import { useConversation, useLive, useStatus } from "../state/live";
import { attempt } from "../state/toasts";
import { CodeBlock } from "../text/Code";
import { Problem } from "../ui/Modal";
import { Card, type Choice, Choices } from "./Card";
import { DecisionCard } from "./DecisionCard";
import { QuestionCard } from "./QuestionCard";

function LoginCard({ login, terminal }: { login: Schemas["LoginRequired"]; terminal?: boolean }) {
  const { api, view } = useLive();
  const choices: Choice[] = [{ label: "Check again", run: () => attempt(api.POST("/login/retry")) }];
  if (terminal)
    choices.unshift({ label: "Run in terminal", primary: true, run: () => view.patch({ terminal: { run: login.command } }) });
  return (
    <Card kind="Login" title={login.message} footer={<Choices choices={choices} />}>
      <p>
        Run this{login.user && ` as ${login.user}`}
        {login.host && ` on ${login.host}`}. Your messages wait until then.
      </p>
      <CodeBlock code={login.command} />
      {login.detail && <p className="raw muted">{login.detail}</p>}
    </Card>
  );
}

function LimitCard({ limit }: { limit: Schemas["LimitStop"] }) {
  const { api } = useLive();
  const now = new Date(useNow(1000)).toISOString();
  const queued = useConversation(({ queue }) => queue.length > 0);
  const goOn = (at: "now" | "reset") => attempt(api.POST("/limit/continue", { body: { at } }));
  const choices: (Choice | false)[] = [
    limit.continue_at
      ? { label: "Do not continue", run: () => attempt(api.DELETE("/limit/continue")) }
      : !!limit.resets_at && { label: "Continue at reset", primary: true, run: () => goOn("reset") },
    { label: "Continue now", run: () => goOn("now") },
    { label: queued ? "Send queued tasks" : "Dismiss", run: () => attempt(api.DELETE("/limit")) },
  ];
  return (
    <Card kind="Usage limit" title={limit.message} footer={<Choices choices={choices.filter((choice) => !!choice)} />}>
      <p>
        {limit.resets_at
          ? `It resets at ${clock(limit.resets_at)}, in ${between(now, limit.resets_at)}.`
          : "The agent gave no reset time."}
        {limit.continue_at && ` The task goes on at ${clock(limit.continue_at)}.`}
      </p>
    </Card>
  );
}

function HeldCard({ id, forks }: { id: string; forks: boolean }) {
  const { api } = useLive();
  const [stillOpen, setStillOpen] = useState(false);
  const open = (fork: boolean) => {
    setStillOpen(false);
    attempt(
      api.POST("/sessions/{id}/resume", { params: { path: { id } }, body: { fork } }).catch((error: unknown) => {
        if (fork || !refused(error, 409)) throw error;
        setStillOpen(true);
      }),
    );
  };
  const choices: Choice[] = [{ label: "Try again", primary: true, run: () => open(false) }];
  if (forks) choices.push({ label: "Go on in a copy", run: () => open(true) });
  return (
    <Card kind="Open elsewhere" title="Another process has this conversation open" footer={<Choices choices={choices} />}>
      <p>Close it there and try again{forks && ", or leave it open and go on in a copy"}. Your messages wait until then.</p>
      {stillOpen && <Problem text="It is still open there." />}
    </Card>
  );
}

/** One card at a time, so that a number key has one meaning. */
export function Cards() {
  const status = useStatus();
  const pending = useConversation((conversation) => conversation.pending);
  const [request] = pending;
  if (request) {
    const RequestCard = request.questions?.length ? QuestionCard : DecisionCard;
    return (
      <>
        <RequestCard key={request.id} request={request} />
        {pending.length > 1 && <p className="note">{pending.length - 1} more after this one</p>}
      </>
    );
  }
  if (status?.login_required) return <LoginCard login={status.login_required} terminal={status.terminal} />;
  if (status?.held_elsewhere && status.agent_session_id)
    return <HeldCard id={status.agent_session_id} forks={status.capabilities.fork} />;
  return status?.limit_stop && <LimitCard limit={status.limit_stop} />;
}
