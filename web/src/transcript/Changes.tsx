import type { Schemas, ConversationTask } from "agentapi-client";
import { useState } from "react";
import { excerpt, plural } from "../lib/format";
import { useLoad } from "../lib/hooks";
import { type Live, useLive } from "../state/live";
import { tell } from "../state/toasts";
import { Diff } from "../text/Diff";
import { FileLink } from "../text/Markdown";
import { showDialog } from "../ui/ask";
import { Button } from "../ui/Button";
import { FormModal, Modal, Problem } from "../ui/Modal";

function Counts({ insertions, deletions }: { insertions: number; deletions: number }) {
  return (
    <span className="counts">
      <span className="good">+{insertions}</span> <span className="bad">−{deletions}</span>
    </span>
  );
}

interface DialogProps {
  live: Live;
  task: ConversationTask;
  close: () => void;
}

function TaskDiff({ live, task, close }: DialogProps) {
  const path = { key: task.task_key };
  const { data, error } = useLoad("", (signal) => live.api.GET("/tasks/{key}/changes", { params: { path }, signal }));
  return (
    <Modal title={`Changes of “${excerpt(task.prompt, 60)}”`} shape="large" onClose={close}>
      <Problem text={error} />
      {data?.truncated && <p className="note">The diff is cut at 1 MiB.</p>}
      {data && <Diff diff={data.diff} />}
    </Modal>
  );
}

function Rewind({ live, task, close }: DialogProps) {
  const [trust, setTrust] = useState(false);
  const rewind = (dry_run: boolean) =>
    live.api.POST("/tasks/{key}/rewind", {
      params: { path: { key: task.task_key } },
      body: { dry_run, trust_unfinished: trust },
    });
  const { data: preview, error } = useLoad(String(trust), () => rewind(true));
  const run = async () => {
    const { files, undo } = await rewind(false);
    const reverse = (id: string) => live.api.POST("/rewinds/{id}/undo", { params: { path: { id } }, body: {} });
    tell({
      text: `Rewound ${plural(files.length, "file")}.`,
      action: undo ? { label: "Undo", run: () => reverse(undo) } : undefined,
    });
  };
  const diedSince = live.conversation.get().turns.some((turn) => turn.id >= task.id && turn.task?.outcome === "interrupted");
  return (
    <FormModal title="Rewind files" action="Rewind" danger disabled={!preview?.files.length} run={run} onClose={close}>
      <p>
        Files go back to how they were before “{excerpt(task.prompt, 60)}”, which undoes later tasks too. The conversation stays.
      </p>
      <Problem text={error} />
      {diedSince && (
        <label className="check">
          <input type="checkbox" checked={trust} onChange={(event) => setTrust(event.target.checked)} />
          Count all edits since an interrupted task as the agent’s
        </label>
      )}
      {preview && (
        <>
          <p>
            <b>{plural(preview.files.length, "file")} would change</b> <Counts {...preview} />
          </p>
          {preview.files.length > 0 && <pre tabIndex={0}>{preview.files.join("\n")}</pre>}
          {preview.skipped && (
            <p className="warn">Left as they are, since no snapshot holds them: {preview.skipped.join(", ")}</p>
          )}
        </>
      )}
    </FormModal>
  );
}

export const offerRewind = (live: Live, task: ConversationTask) =>
  showDialog((close) => <Rewind live={live} task={task} close={close} />);

const listedFiles = 200;

export function Changes({ task, changes }: { task: ConversationTask; changes: Omit<Schemas["TaskChanges"], "diff"> }) {
  const live = useLive();
  return (
    <details className="changes">
      <summary>
        {plural(changes.files.length, "file")} changed <Counts {...changes} />
      </summary>
      <ul className="bare">
        {changes.files.slice(0, listedFiles).map((file) => (
          <li key={file.path}>
            <FileLink file={{ path: file.path }}>{file.path}</FileLink> <span className="muted grow">{file.status}</span>
            {!file.binary && <Counts {...file} />}
          </li>
        ))}
        {changes.files.length > listedFiles && <li className="muted">and {changes.files.length - listedFiles} more</li>}
      </ul>
      <div className="actions">
        <Button onClick={() => showDialog((close) => <TaskDiff live={live} task={task} close={close} />)}>Show the diff</Button>
        <Button onClick={() => offerRewind(live, task)}>Rewind…</Button>
      </div>
    </details>
  );
}
