import { Cpu, Shield, ShieldOff } from "lucide-react";
import { useLoad } from "../lib/hooks";
import { useLive, useStatus, useView } from "../state/live";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { Menu, MenuChoices, MenuLine } from "../ui/Menu";
import { changeSetting, choicesOf, modeName, readSettings, type Setting } from "./settings";

export function SettingsMenus() {
  const live = useLive();
  const status = useStatus();
  const menu = useView((view) => view.menu);
  const settings = status?.settings ?? {};
  const version = status?.capabilities.settings
    ? `${JSON.stringify(settings)} ${status.lifecycle === "starting"} ${status.parked}`
    : undefined;
  const { data } = useLoad(version, (signal) => readSettings(live, signal));
  if (!data) return null;

  const choices = choicesOf(data);
  const group = (setting: Setting, label: string) => (
    <MenuChoices
      label={label}
      choices={choices[setting]}
      value={settings[setting]}
      onChoose={(id) => attempt(changeSetting(live, setting, id))}
    />
  );
  const state = (name: "mode" | "model") => ({
    open: menu === name,
    onOpenChange: (open: boolean) =>
      (open || live.view.get().menu === name) && live.view.patch({ menu: open ? name : undefined }),
  });
  const bypass = settings.permission_mode === "bypass";
  const mode = modeName(settings.permission_mode ?? "Own policy");
  const modelName = choices.model.find(({ id }) => id === settings.model)?.name ?? settings.model ?? "Default model";
  const model = [modelName, settings.effort].filter(Boolean).join(" · ");
  return (
    <>
      {choices.permission_mode.length > 0 && (
        <Menu
          align="start"
          {...state("mode")}
          button={
            <Button tone="quiet" className={bypass ? "warn" : ""} aria-label={`Permission mode: ${mode}`}>
              {bypass ? <ShieldOff /> : <Shield />} <span className="clip">{mode}</span>
            </Button>
          }
        >
          {group("permission_mode", "Permission mode")}
        </Menu>
      )}
      {choices.model.length > 0 && (
        <Menu
          align="start"
          {...state("model")}
          button={
            <Button tone="quiet" aria-label={`Model: ${model}`}>
              <Cpu /> <span className="clip">{model}</span>
            </Button>
          }
        >
          {choices.effort.length > 0 && (
            <>
              {group("effort", "Effort")}
              <MenuLine />
            </>
          )}
          {group("model", "Model")}
        </Menu>
      )}
    </>
  );
}
