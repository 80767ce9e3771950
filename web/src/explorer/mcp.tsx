import { messageOf } from "../lib/format";
import type { FormProps } from "../ui/Modal";

export type Servers = Record<string, unknown>;

type Field = Parameters<FormProps["run"]>[0];

/** Makes a form's action of a change to the servers, in a form that has a RestartChoice. */
export type Change = (save: (query: { restart: boolean }, field: Field) => Promise<unknown>) => FormProps["run"];

export function RestartChoice() {
  return (
    <label className="check">
      <input type="checkbox" name="restart" defaultChecked />
      <span>
        Restart the agent now <small>It reads its servers when it starts. The conversation stays.</small>
      </span>
    </label>
  );
}

export function objectIn(text: string) {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`That is not JSON: ${messageOf(error)}`, { cause: error });
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Error("That is not a JSON object.");
  return value as Record<string, unknown>;
}
