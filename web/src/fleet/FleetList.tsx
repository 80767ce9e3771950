import { ChevronDown, ChevronRight, Plus } from "lucide-react";
import { Virtualizer } from "virtua";
import { offerNewSession } from "../app/NewSession";
import { SessionRow } from "../app/SessionRow";
import type { ListProps } from "../app/Sidebar";
import { plural, usd } from "../lib/format";
import { Store, useStore } from "../lib/store";
import { type Machine, machines } from "../state/sessions";
import { Button, IconButton } from "../ui/Button";
import { type Fold, type Row, rowsOf } from "./rows";
import { useWaiting, WaitingRow } from "./Waiting";

/** Outlives the list, which a phone closes at each choice. */
const folds = new Store<ReadonlyMap<string, Fold>>(new Map());

const fold = (group: string, to: Fold) => folds.set(new Map(folds.get()).set(group, to));

function MachineRow({ machine, open }: { machine: Machine; open?: boolean }) {
  const { name, online, running, capacity, sessions } = machine;
  const Chevron = open ? ChevronDown : ChevronRight;
  const facts = (
    <>
      <b className="clip" title={name}>
        {name}
      </b>
      <small>
        <span className={online ? "state good" : "state"}>{online ? "Online" : "Away"}</span>
        <span className="grow clip">
          {online ? `${running} of ${capacity} running` : sessions > 0 && plural(sessions, "session")}
        </span>
        {sessions > 0 && <span>{usd(machine.usd)}</span>}
      </small>
    </>
  );
  return (
    <div className="machine" role="group" aria-label={name}>
      {open !== undefined ? (
        <button type="button" className="plate" aria-expanded={open} onClick={() => fold(name, open ? "closed" : "open")}>
          <Chevron />
          {facts}
        </button>
      ) : (
        <div className="plate">{facts}</div>
      )}
      {online && <IconButton icon={Plus} label={`New session on ${name}`} onClick={() => offerNewSession(name)} />}
    </div>
  );
}

export function FleetList({ sessions, query, current, onChosen }: ListProps) {
  const fleet = { machines: useStore(machines), sessions, waiting: useWaiting(sessions) };
  const rows = rowsOf(fleet, useStore(folds), query, current);
  const draw = (row: Row) => {
    switch (row.kind) {
      case "caption":
        return <h2 className="caption">{row.text}</h2>;
      case "urgent":
      case "session":
        return (
          <SessionRow
            session={row.session}
            current={row.key === current}
            withMachine={row.kind === "urgent"}
            onChosen={onChosen}
          />
        );
      case "task":
        return <WaitingRow task={row.task} />;
      case "machine":
        return <MachineRow machine={row.machine} open={row.open} />;
      case "more":
        return (
          <Button tone="quiet" onClick={() => fold(row.group, "all")}>
            Show {row.count.toLocaleString("en")} more
          </Button>
        );
    }
  };
  if (rows.length === 0)
    return <p className="note padded">{query ? "Nothing matches." : "Machines appear here as you add them."}</p>;
  return (
    <Virtualizer data={rows}>
      {(row) => (
        <div key={row.key} data-row={row.kind}>
          {draw(row)}
        </div>
      )}
    </Virtualizer>
  );
}

export function FleetTotals() {
  const all = useStore(machines);
  if (all.length === 0) return null;
  const online = all.filter((machine) => machine.online);
  const sum = (some: Machine[], field: "running" | "capacity" | "usd") => some.reduce((total, one) => total + one[field], 0);
  const totals = {
    Online: `${online.length} of ${all.length}`,
    Running: `${sum(online, "running")} of ${sum(online, "capacity")}`,
    Spend: usd(sum(all, "usd")),
  };
  return (
    <dl className="totals">
      {Object.entries(totals).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
