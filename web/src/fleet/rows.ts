// The fleet as one flat list, so that only the rows in view are drawn.
import type { Session, TaskPage } from "agentapi-client";
import { type Machine, sessionFits } from "../state/sessions";

export type WaitingTask = TaskPage["tasks"][number];

/** How much of a group the user has asked to see. */
export type Fold = "closed" | "open" | "all";

export type Row = { key: string } & (
  | { kind: "caption"; text: string }
  | { kind: "urgent" | "session"; session: Session }
  | { kind: "task"; task: WaitingTask }
  // A machine with no session to show is neither open nor closed.
  | { kind: "machine"; machine: Machine; open?: boolean }
  | { kind: "more"; group: string; count: number }
);

const fewMachines = 5;
const fewSessions = 6;
const fewTasks = 3;

// No machine's name has a space.
const waitingGroup = "waiting tasks";

function machineFits({ name, online, labels = {} }: Machine, query: string) {
  const words = [name, online ? "online" : "away", ...Object.entries(labels).map((label) => label.join("="))];
  return words.join("\n").toLowerCase().includes(query);
}

/** Leaves out what starts and stops all day, so that a machine stays where it was. */
const rank = (machine: Machine) => (machine.sessions > 0 ? 0 : machine.online ? 1 : 2);

interface Fleet {
  machines: Machine[];
  sessions: Session[];
  waiting: WaitingTask[];
}

export function rowsOf(
  { machines, sessions, waiting }: Fleet,
  folds: ReadonlyMap<string, Fold>,
  query: string,
  current?: string,
) {
  const section = (text: string, rows: Row[]): Row[] => (rows.length > 0 ? [{ kind: "caption", key: text, text }, ...rows] : []);
  const firstOf = (group: string, few: number, rows: Row[]): Row[] => {
    const shown = folds.get(group) === "all" ? rows : rows.filter(({ key }, i) => i < few || key === current);
    const count = rows.length - shown.length;
    return count > 0 ? [...shown, { kind: "more", key: `more ${group}`, group, count }] : shown;
  };

  const named = new Set(machines.filter((machine) => machineFits(machine, query)).map(({ name }) => name));
  const urgent: Row[] = [];
  const resting = new Map(machines.map(({ name }): [string, Row[]] => [name, []]));
  const found = new Set<string | undefined>();
  for (const session of sessions) {
    const { id: key, node = "" } = session;
    if (!named.has(node) && !sessionFits(session, query)) continue;
    if (session.attention) urgent.push({ kind: "urgent", key, session });
    else resting.get(node)?.push({ kind: "session", key, session });
    if (key === current || !named.has(node)) found.add(node);
  }

  const hosts = machines.filter(({ name }) => named.has(name) || resting.get(name)?.length);
  const few = hosts.filter(({ name }) => resting.get(name)?.length).length <= fewMachines;
  const hostRows = hosts
    .sort((a, b) => rank(a) - rank(b))
    .flatMap((machine): Row[] => {
      const { name } = machine;
      const own = resting.get(name) ?? [];
      const row = { kind: "machine", key: `machine ${name}`, machine } as const;
      if (own.length === 0) return [row];
      const open = folds.has(name) ? folds.get(name) !== "closed" : few || found.has(name);
      return [{ ...row, open }, ...(open ? firstOf(name, fewSessions, own) : [])];
    });

  const tasks = waiting
    .filter(({ prompt }) => prompt.toLowerCase().includes(query))
    .map((task): Row => ({ kind: "task", key: `task ${task.key}`, task }));
  return [
    ...section("Needs you", urgent),
    ...section("Waiting for a machine", firstOf(waitingGroup, fewTasks, tasks)),
    ...section("Machines", hostRows),
  ];
}
