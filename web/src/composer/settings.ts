import type { Schemas } from "agentapi-client";
import type { Live } from "../state/live";
import type { Choice } from "../ui/Menu";

const modes: Record<string, [string, string]> = {
  ask: ["Ask", "Tools that need approval ask you"],
  acceptEdits: ["Accept edits", "File edits need no approval"],
  auto: ["Auto", "The agent’s own review decides"],
  plan: ["Plan", "A plan comes before any change"],
  dontAsk: ["Don’t ask", "What needs approval is denied"],
  bypass: ["Bypass", "Tools run without asking"],
};

export const modeName = (id: string) => modes[id]?.[0] ?? id;

export type Setting = keyof Schemas["Settings"];

/** The values on offer for each setting. */
export function choicesOf({ options, settings }: Schemas["Configuration"]): Record<Setting, Choice[]> {
  const efforts = options.models.find(({ id }) => id === settings.model)?.efforts ?? [];
  return {
    permission_mode: options.permission_modes.map((id) => ({ id, name: modeName(id), description: modes[id]?.[1] })),
    model: options.models,
    effort: efforts.map((id) => ({ id, name: id })),
  };
}

export const readSettings = (live: Live, signal?: AbortSignal) => live.api.GET("/settings", { signal });

export const changeSetting = (live: Live, setting: Setting, id: string) => live.api.PUT("/settings", { body: { [setting]: id } });
