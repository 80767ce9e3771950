// An agent that runs without its terminal has none of the commands of its own UI, so the chat runs these.
import type { Status } from "agentapi-client";
import { offerRestart } from "../app/sessionActions";
import type { Live } from "../state/live";
import { tell } from "../state/toasts";
import { showDialog } from "../ui/ask";
import { Modal } from "../ui/Modal";
import { changeSetting, choicesOf, readSettings, type Setting } from "./settings";

export interface Command {
  names: [string, ...string[]];
  does: string;
  /** A command with no argument leaves a longer line to the agent. */
  argument?: string;
  offered?: (status: Status) => boolean | undefined;
  run: (live: Live, argument: string) => unknown;
}

const switcher = (setting: Setting, menu: "mode" | "model") => async (live: Live, wanted: string) => {
  const choices = choicesOf(await readSettings(live))[setting];
  if (wanted === "" && choices.length > 0) return live.view.patch({ menu });
  const choice = choices.find(({ id, name }) => [id, name].some((known) => known.toLowerCase() === wanted.toLowerCase()));
  if (wanted === "") throw new Error("The agent offers no choice of that now.");
  await changeSetting(live, setting, choice?.id ?? wanted); // the server's refusal names the choices
};

export async function compact(live: Live) {
  tell({ text: "Compacting the context…" });
  await live.api.POST("/compact");
}

function logIn(live: Live) {
  const run = live.conversation.get().status?.login_required?.command;
  if (!run) tell({ text: "The agent asks for no login. To change accounts, run its login command here." });
  live.view.patch({ terminal: { run } });
}

const settings = (status: Status) => status.capabilities.settings;
const terminal = (status: Status) => status.terminal;
const mode = switcher("permission_mode", "mode");

const commands: Command[] = [
  { names: ["model"], argument: "model", does: "Switch the model", offered: settings, run: switcher("model", "model") },
  {
    names: ["effort", "think"],
    argument: "effort",
    does: "Switch the reasoning effort",
    offered: settings,
    run: switcher("effort", "model"),
  },
  { names: ["mode", "permissions"], argument: "mode", does: "Switch the permission mode", offered: settings, run: mode },
  { names: ["plan"], does: "Switch to the plan mode", offered: settings, run: (live) => mode(live, "plan") },
  { names: ["compact"], does: "Compact the context", offered: (status) => status.capabilities.compact, run: compact },
  { names: ["clear", "new"], does: "Start a new conversation", run: offerRestart },
  { names: ["terminal"], does: "Open the terminal", offered: terminal, run: (live) => live.view.patch({ terminal: {} }) },
  { names: ["login"], does: "Log the agent in", offered: terminal, run: logIn },
  { names: ["help"], does: "List the commands and keys", run: showHelp },
];

export const commandsFor = (status?: Status) =>
  status && status.transport !== "pty" ? commands.filter(({ offered }) => !offered || offered(status)) : [];

/** What runs a line, if it is one of our commands. */
export function parseCommand(line: string, status?: Status) {
  const [, name, argument = ""] = /^\/(\w+)(?: +(\S.*))?$/.exec(line.trim()) ?? [];
  const command = commandsFor(status).find(({ names }) => names.includes(name?.toLowerCase() ?? ""));
  return command && (command.argument || !argument) ? async (live: Live) => await command.run(live, argument) : undefined;
}

const keys = [
  ["Enter", "Send, or queue while the agent works"],
  ["Shift+Enter", "New line"],
  ["Ctrl/⌘+Enter", "Steer the running task"],
  ["Ctrl/⌘+Shift+Enter", "Interrupt and send"],
  ["Esc, then 1–9", "Answer the card"],
  ["Ctrl/⌘+K", "Explorer"],
  ["Ctrl/⌘+F", "Search the conversation"],
  ["Ctrl+`", "Open or leave the terminal"],
];

export function showHelp(live: Live) {
  const spelled = ({ names, argument }: Command) =>
    names.map((name) => `/${name}`).join(", ") + (argument ? ` [${argument}]` : "");
  const rows = [...commandsFor(live.conversation.get().status).map((command) => [spelled(command), command.does]), ...keys];
  showDialog((close) => (
    <Modal title="Commands and keys" onClose={close}>
      <dl className="help" tabIndex={0}>
        {rows.map(([name, does]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </Modal>
  ));
}
