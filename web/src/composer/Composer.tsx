import type { Dispatch } from "agentapi-client";
import { LoaderCircle, Paperclip, X } from "lucide-react";
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { baseName } from "../lib/format";
import { hasTouchKeyboard } from "../lib/hooks";
import { useStore } from "../lib/store";
import { useLive, useStatus } from "../state/live";
import { addToDraft, contentOf, draftOf, dropLostFiles, noDraft, post } from "../state/outbox";
import { attempt } from "../state/toasts";
import { Attachment } from "../transcript/Attachment";
import { IconButton } from "../ui/Button";
import { type Command, commandsFor, parseCommand } from "./commands";
import { SendButtons } from "./SendButtons";
import { SettingsMenus } from "./SettingsMenus";
import { useUploads } from "./uploads";
import { ContextRing } from "./Usage";

/** While it is held, a draft can be written but not sent. */
export function Composer({ held }: { held: boolean }) {
  const live = useLive();
  const status = useStatus();
  const store = draftOf(live);
  const draft = useStore(store);
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const { attach, uploading, dragging } = useUploads();
  const ready = contentOf(draft) !== "" && !uploading && !held;

  const typed = /^\/(\w*)$/.exec(draft.text)?.[1]?.toLowerCase();
  const suggestions = commandsFor(status).filter(
    ({ names }) => typed !== undefined && names.some((name) => name.startsWith(typed)),
  );
  const [cursor, setCursor] = useState(0);
  const suggested = suggestions[cursor % suggestions.length];
  const complete = ({ names }: Command) => {
    store.patch({ text: `/${names[0]} ` });
    field.current?.focus();
  };

  useEffect(() => dropLostFiles(live), [live, draft]);
  useLayoutEffect(() => {
    const area = field.current!;
    area.style.height = "0";
    area.style.height = `${area.scrollHeight}px`;
  }, [draft.text]);

  const submit = (dispatch: Dispatch) => {
    if (!ready) return;
    if (!hasTouchKeyboard()) field.current?.focus(); // the button that had the focus is about to be disabled
    const command = parseCommand(draft.text, status);
    if (command) {
      store.patch({ text: "" });
      attempt(
        command(live).catch((error: unknown) => {
          addToDraft(live, { text: draft.text });
          throw error;
        }),
      );
      return;
    }
    post(live, draft, dispatch);
    store.set(noDraft);
    live.view.patch({ jump: { to: Infinity } });
  };

  const onKeyDown = (event: KeyboardEvent) => {
    // An input method uses Enter to accept a word. Safari has ended the composition by then, and says 229.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    const modified = event.ctrlKey || event.metaKey;
    const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
    if (suggested && step !== undefined) setCursor(cursor + step);
    else if (suggested && event.key === "Tab" && !event.shiftKey) complete(suggested);
    else if (suggested && event.key === "Enter" && cursor > 0) complete(suggested);
    else if (event.key === "Escape") document.querySelector<HTMLElement>(".card")?.focus();
    else if (event.key === "Enter" && modified) submit(event.shiftKey ? "interrupt" : "steer");
    else if (event.key === "Enter" && !event.shiftKey && !hasTouchKeyboard()) submit("queue");
    else return;
    event.preventDefault();
  };

  return (
    <div className={dragging ? "composer dragging" : "composer"}>
      {suggested && (
        <ul id="commands" className="menu commands bare" role="listbox" aria-label="Commands">
          {suggestions.map((command) => (
            <li
              key={command.names[0]}
              id={`command-${command.names[0]}`}
              className="entry"
              role="option"
              aria-selected={command === suggested}
              onClick={() => complete(command)}
            >
              <b>/{command.names[0]}</b> <span className="muted">{command.does}</span>
            </li>
          ))}
        </ul>
      )}
      {draft.files.length > 0 && (
        <ul className="actions bare" aria-label="Attachments">
          {draft.files.map((path) => (
            <li key={path}>
              <Attachment path={path} />
              <IconButton
                icon={X}
                label={`Remove ${baseName(path)}`}
                onClick={() => store.patch({ files: draft.files.filter((other) => other !== path) })}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        id="message"
        ref={field}
        rows={1}
        autoFocus={!hasTouchKeyboard() && window.top === window}
        aria-label="Message"
        aria-controls={suggested && "commands"}
        aria-activedescendant={suggested && `command-${suggested.names[0]}`}
        placeholder={status?.transport === "pty" ? "Message" : "Message, or / for commands"}
        value={draft.text}
        onChange={(event) => {
          store.patch({ text: event.target.value });
          setCursor(0);
        }}
        onKeyDown={onKeyDown}
        // A copy from a spreadsheet has both text and a picture of it. The text is what was meant.
        onPaste={({ clipboardData }) => !clipboardData.getData("text/plain") && attach(clipboardData.files)}
      />
      <div className="toolbar">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach(target.files);
            target.value = "";
          }}
        />
        <IconButton
          icon={uploading ? LoaderCircle : Paperclip}
          className={uploading ? "spin" : ""}
          label="Attach files"
          onClick={() => picker.current?.click()}
        />
        <div className="settings">
          <SettingsMenus />
        </div>
        <ContextRing />
        <SendButtons ready={ready} submit={submit} />
      </div>
    </div>
  );
}
