import { download } from "../lib/browser";
import { asJSON } from "../lib/format";
import type { Turn } from "../state/conversation";
import type { Live } from "../state/live";
import { stateOf, type Step, stepsOf, unshownOutput } from "./steps";

function fenced(text: string, language = "") {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

function stepAsMarkdown({ item, result }: Step) {
  if (item.from_user) return `## You\n\n${item.text}\n\n## Agent`;
  if (item.kind === "text") return item.text;
  if (item.kind === "thinking" || item.kind === "system") return item.text.replace(/^/gm, "> ");
  const input = item.tool_input !== undefined && fenced(asJSON(item.tool_input), "json");
  return [`**${item.tool_name}** (${item.status})`, input, result?.text && fenced(result.text)].filter(Boolean).join("\n\n");
}

export function asMarkdown(turn: Turn) {
  const json = unshownOutput(turn);
  const output = json ? [fenced(json, "json")] : [];
  const end = turn.task ? [`*${stateOf(turn).label}, started ${turn.task.started_at}*`, ...(turn.task.errors ?? [])] : [];
  return `${[...stepsOf(turn.items).map(stepAsMarkdown), ...output, ...end].join("\n\n")}\n`;
}

export async function exportMarkdown(live: Live) {
  await live.loadEarlier();
  download("conversation.md", "text/markdown", live.conversation.get().turns.map(asMarkdown).join("\n---\n\n"));
}

export async function exportJSONL(live: Live) {
  const { events } = await live.api.GET("/timeline", { params: { query: { subagents: true } } });
  download("conversation.jsonl", "application/jsonl", events.map((event) => `${JSON.stringify(event)}\n`).join(""));
}
