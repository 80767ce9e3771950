import type { AgentRequest } from "agentapi-client";
import { asJSON, plural, unmasked } from "../lib/format";
import { useLive } from "../state/live";
import { Diff } from "../text/Diff";
import { Markdown } from "../text/Markdown";
import { changeOf, reachOf, summarise } from "../transcript/tools";
import { Problem } from "../ui/Modal";
import { useAnswer, useBegun } from "./answer";
import { Card, type Choice, Choices } from "./Card";
import { DialogField, useDialog } from "./dialog";

/** Padding must not push the rest of a command out of sight unnoticed. */
function Command({ text }: { text: string }) {
  const lines = text.split("\n").length;
  const shown = unmasked(text).replace(/\s{4,}/g, (gap) => {
    const breaks = gap.split("\n").length - 1;
    return breaks > 3 ? `\n⋯ ${breaks - 1} blank lines ⋯\n` : gap.length > 80 ? ` ⋯ ${gap.length} spaces ⋯ ` : gap;
  });
  return (
    <>
      {(lines > 3 || text.length > 200) && (
        <p className="note">
          {plural(lines, "line")}, {plural(text.length, "character")}
        </p>
      )}
      <pre className="command">$ {shown}</pre>
    </>
  );
}

/** All that would run is shown: nothing here is cut short. */
function Subject({ request: { kind, screen, detail, input } }: { request: AgentRequest }) {
  // On a phone the rows wrap, and a rule of full width would take three.
  if (screen) return <pre className="screen">{unmasked(screen).replace(/([─╌━═]{32})[─╌━═]+/g, "$1")}</pre>;
  if (kind === "plan") return <Markdown text={detail ?? ""} />;
  const { command } = summarise(input);
  const detailIsDiff = /^@@/m.test(detail ?? "");
  const change = detailIsDiff ? detail : changeOf(input);
  return (
    <>
      {command && <Command text={command} />}
      {reachOf(input) && <p className="warn">{reachOf(input)}</p>}
      {detail && !detailIsDiff && <p className="raw muted">{unmasked(detail)}</p>}
      {change && <Diff diff={unmasked(change.replaceAll("\r\n", "\n"))} />}
      {input !== undefined && (
        <details open={!command && !change}>
          <summary>Input</summary>
          <pre>{unmasked(asJSON(input))}</pre>
        </details>
      )}
    </>
  );
}

const kinds = { approval: "Approval", plan: "Plan", question: "Question" };

export function DecisionCard({ request }: { request: AgentRequest }) {
  const { view } = useLive();
  const { answer, error } = useAnswer(request);
  const [feedback, setFeedback] = useBegun(request, "");
  const dialog = useDialog(request);
  const options = request.options ?? [];
  const choices = options.map((option): Choice => ({
    ...option,
    primary: option === options.find(({ kind }) => kind === "allow"),
    run: () => answer({ option_id: option.id, text: feedback.trim() || undefined }),
  }));
  if (dialog.offer?.check_boxes) choices.push({ label: "Continue", primary: true, run: () => dialog.reply("next") });
  if (request.screen) choices.push({ label: "Open the terminal", run: () => view.patch({ terminal: {} }) });
  const footer = (
    <>
      {request.feedback && (
        <input
          aria-label="Feedback"
          placeholder={request.kind === "plan" ? "What should change? (optional)" : "What to do instead (optional)"}
          value={feedback}
          onChange={(event) => setFeedback(event.target.value)}
        />
      )}
      {dialog.offer?.text_field && !dialog.offer.check_boxes && <DialogField request={request} send={dialog.reply} />}
      <Problem text={error ?? dialog.error} />
      <Choices choices={choices} />
    </>
  );
  return (
    <Card kind={request.screen ? "Terminal dialog" : kinds[request.kind]} title={request.title} footer={footer}>
      <Subject request={request} />
    </Card>
  );
}
