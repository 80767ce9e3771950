import type { ReactNode } from "react";
import { Store, useStore } from "../lib/store";
import { FormModal, type FormProps } from "./Modal";

const shown = new Store<((close: () => void) => ReactNode) | undefined>(undefined);

/** Shows a dialog that outlives whatever opened it, such as a menu or a row that scrolls away. */
export const showDialog = (render: (close: () => void) => ReactNode) => shown.set(render);

export const ask = (form: FormProps) => showDialog((close) => <FormModal {...form} onClose={close} />);

export function DialogOutlet() {
  return useStore(shown)?.(() => shown.set(undefined));
}
