import * as Dialog from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { messageOf } from "../lib/format";
import { Button, IconButton } from "./Button";

interface Props {
  title: string;
  onClose: () => void;
  /** A sheet slides over one side, and brings its own heading. */
  shape?: "small" | "large" | "sheet left" | "sheet right";
  children: ReactNode;
}

/** The element to return to. A menu's item is gone by then, so it is the menu's button. */
function opener() {
  const menu = document.activeElement?.closest("[role=menu]");
  return menu ? document.getElementById(menu.getAttribute("aria-labelledby") ?? "") : document.activeElement;
}

export function Modal({ title, onClose, shape = "small", children }: Props) {
  const [back] = useState(opener);
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Overlay className="overlay" />
        <Dialog.Content
          className={`modal ${shape}`}
          aria-describedby={undefined}
          onOpenAutoFocus={(event) => {
            const content = event.target as HTMLElement;
            event.preventDefault();
            (content.querySelector<HTMLElement>("input, select, textarea, [data-first]") ?? content).focus();
          }}
          onCloseAutoFocus={(event) => {
            event.preventDefault();
            if (back instanceof HTMLElement && document.activeElement === document.body) back.focus();
          }}
        >
          {shape.startsWith("sheet") ? (
            <Dialog.Title className="unseen">{title}</Dialog.Title>
          ) : (
            <div className="bar">
              <Dialog.Title className="grow clip">{title}</Dialog.Title>
              <IconButton icon={X} label="Close" onClick={onClose} />
            </div>
          )}
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

export interface FormProps {
  title: string;
  action: string;
  danger?: boolean;
  disabled?: boolean;
  /** If it fails, the dialog stays, with the reason and all that was typed. */
  run: (field: (name: string) => string) => Promise<unknown>;
  children: ReactNode;
}

export function FormModal({ title, action, danger, disabled, run, onClose, children }: FormProps & { onClose: () => void }) {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const submit = (form: FormData) => {
    setState({ busy: true });
    run((name) => (form.get(name) as string | null) ?? "").then(onClose, (error) => setState({ error: messageOf(error) }));
  };
  return (
    <Modal title={title} onClose={onClose}>
      <form
        className="form"
        onSubmit={(event) => {
          event.preventDefault();
          if (!state.busy) submit(new FormData(event.currentTarget));
        }}
      >
        {children}
        <Problem text={state.error} />
        <div className="actions end">
          <Button data-first onClick={onClose}>
            Cancel
          </Button>
          <Button type="submit" tone={danger ? "danger" : "primary"} disabled={disabled} aria-busy={state.busy}>
            {action}
          </Button>
        </div>
      </form>
    </Modal>
  );
}

export function Problem({ text }: { text?: string }) {
  return (
    text && (
      <p role="alert" className="problem">
        {text}
      </p>
    )
  );
}
