import type { Schemas, Session } from "agentapi-client";
import { offerRestart } from "../app/sessionActions";
import { clock, excerpt, plural, usd } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { useLive, useProgress, useStatus } from "../state/live";
import { attempt } from "../state/toasts";
import { exportJSONL, exportMarkdown } from "../transcript/export";
import { ask } from "../ui/ask";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Modal";
import { CostChart } from "./CostChart";

function Earlier({ earlier, current }: { earlier: Schemas["EarlierSession"]; current: boolean }) {
  const { api } = useLive();
  const { resume, fork } = useStatus()?.capabilities ?? {};
  const title = earlier.title ?? excerpt(earlier.first_prompt);
  const offer = (action: string, asCopy: boolean) =>
    ask({
      title: `${action}?`,
      action,
      children: <p>{`${asCopy ? "A copy of " : ""}“${title}” replaces the conversation here, and the queue is cleared.`}</p>,
      run: () => api.POST("/sessions/{id}/resume", { params: { path: { id: earlier.id } }, body: { fork: asCopy } }),
    });
  return (
    <li className="row">
      <span className="clamp">{title}</span>
      <small>
        {current && <span className="state good">Open now</span>}
        {clock(earlier.updated_at)} · {plural(earlier.prompts, "prompt")} · {usd(earlier.cost.usd)}
      </small>
      <div className="actions">
        {resume && !current && <Button onClick={() => offer("Open", false)}>Open</Button>}
        {resume && fork && <Button onClick={() => offer("Start a copy", true)}>Start a copy</Button>}
      </div>
    </li>
  );
}

export function SessionTab({ session }: { session: Session }) {
  const live = useLive();
  const status = useStatus();
  const { data, error } = useLoad(`${useProgress()} ${status?.agent_session_id}`, async (signal) => {
    const archive = await live.unlessLacking("archive", () => live.api.GET("/sessions", { signal }));
    return { archive, cost: archive?.total_cost ?? (await live.api.GET("/cost", { signal })).cost };
  });
  return (
    <div className="scroller padded flow">
      <p className="muted">
        <code>{session.worktree?.path ?? session.projectPath}</code>
        <small>
          {status?.agent_type} over {status?.transport} · agentapi {status?.agentapi_version}
        </small>
      </p>
      <div className="actions">
        <Button onClick={() => attempt(exportMarkdown(live))}>Export Markdown</Button>
        <Button onClick={() => attempt(exportJSONL(live))}>Export JSONL</Button>
        <Button onClick={() => offerRestart(live)}>Restart…</Button>
      </div>
      <Problem text={error} />
      {data && (
        <>
          <h3 className="caption">{data.archive ? "Cost of this folder’s sessions" : "Cost of this session"}</h3>
          <CostChart cost={data.cost} />
        </>
      )}
      {!!data?.archive?.sessions.length && (
        <>
          <h3 className="caption">The agent’s sessions in this folder</h3>
          <ul className="bare" aria-label="Earlier sessions">
            {data.archive.sessions.map((earlier) => (
              <Earlier key={earlier.id} earlier={earlier} current={earlier.id === data.archive?.current} />
            ))}
          </ul>
        </>
      )}
    </div>
  );
}
