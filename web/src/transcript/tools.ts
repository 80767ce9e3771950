// Reads a tool call by the names of its input's fields, which agents largely share.
import { structuredPatch } from "diff";

export interface ToolSummary {
  command?: string;
  /** What the call is about, in a line. */
  subject: string;
  files: string[];
}

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => (typeof value === "object" && value !== null ? (value as Fields) : {});
const listOf = (value: unknown) => (Array.isArray(value) ? value.map(fieldsOf) : []);

const textOf = (fields: Fields, ...names: string[]) =>
  names.map((name) => fields[name]).find((value) => typeof value === "string");

const isWords = (value: unknown): value is string[] => Array.isArray(value) && value.every((word) => typeof word === "string");
const quoted = (word: string) => (/^[\w./=:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function patchOf(input: unknown) {
  const text = typeof input === "string" ? input : textOf(fieldsOf(input), "input", "patch", "patchText");
  return text?.startsWith("*** Begin Patch") ? text : undefined;
}

export function summarise(input: unknown): ToolSummary {
  const fields = fieldsOf(input);
  const command = isWords(fields.command) ? fields.command.map(quoted).join(" ") : textOf(fields, "command", "cmd");
  const search = textOf(fields, "pattern", "query");
  const files = [
    search === undefined && textOf(fields, "file_path", "filePath", "filepath", "notebook_path", "absolute_path", "path"),
    ...listOf(fields.changes).map((change) => textOf(change, "path")),
    ...Array.from(patchOf(input)?.matchAll(/^\*\*\* \w+ File: (.+)$/gm) ?? [], (found) => found[1]),
  ].filter((path) => typeof path === "string");
  return {
    command,
    files,
    subject: command ?? search ?? textOf(fields, "url", "description", "title", "message", "prompt") ?? "",
  };
}

const marked = (sign: string, text: string) => text.replace(/\n$/, "").replace(/^/gm, sign);

function replacement(edit: Fields) {
  const before = textOf(edit, "old_string", "oldString", "oldText", "old_str");
  const after = textOf(edit, "new_string", "newString", "newText", "new_str", "new_source", "content", "file_text");
  if (after === undefined || edit.edit_mode === "delete") return "";
  const hunks = before && structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { maxEditLength: 500 })?.hunks;
  if (hunks) return hunks.map((hunk) => hunk.lines.join("\n")).join("\n@@\n");
  return (before ? `${marked("-", before)}\n` : "") + marked("+", after);
}

function fileChange(change: Fields) {
  const text = textOf(change, "diff") ?? "";
  // An added or deleted file comes whole.
  const sign = { add: "+", delete: "-" }[textOf(fieldsOf(change.kind), "type") ?? ""];
  return `*** ${textOf(change, "path")}\n${sign ? marked(sign, text) : text}`;
}

/** Says so if a call changes more than its diff shows. */
export function reachOf(input: unknown) {
  const fields = fieldsOf(input);
  if (summarise(input).files.length === 0) return undefined;
  if (textOf(fields, "content", "file_text") !== undefined) return "This writes the whole file, and replaces any that is there.";
  const cell = textOf(fields, "cell_id");
  if (cell && fields.edit_mode !== "insert")
    return `This ${fields.edit_mode === "delete" ? "deletes" : "replaces"} the cell ${cell}.`;
  const everywhere = [fields, ...listOf(fields.edits)].some((edit) => edit.replace_all || edit.replaceAll || edit.allow_multiple);
  return everywhere ? "This replaces every occurrence in the file." : undefined;
}

/** The change that a call makes to files, as a diff, or "" if it makes none that we can read. */
export function changeOf(input: unknown): string {
  const fields = fieldsOf(input);
  if (summarise(input).files.length === 0) return "";
  const parts = [
    patchOf(input),
    replacement(fields),
    ...listOf(fields.edits).map(replacement),
    ...listOf(fields.changes).map(fileChange),
  ];
  return parts.filter(Boolean).join("\n@@\n");
}
