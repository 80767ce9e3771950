import { saved } from "../lib/saved";

export const theme = saved("theme", "system");

function apply() {
  document.documentElement.dataset.theme = theme.get();
}

theme.subscribe(apply);
apply();
