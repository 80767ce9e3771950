import { useState } from "react";
import { Button } from "../ui/Button";

export interface Held {
  ctrl?: boolean;
  alt?: boolean;
}

const arrowOf = (keys: string) => keys.length === 3 && keys.startsWith("\x1b") && /[A-DHF]$/.exec(keys)?.[0];

/** What a key sends to a program that has asked for application cursor keys. */
export const forApplication = (keys: string) => (arrowOf(keys) ? keys.replace("[", "O") : keys);

/** What a key sends with the held modifiers. */
export function modified(keys: string, { ctrl, alt }: Held) {
  const arrow = arrowOf(keys);
  if (arrow && (ctrl || alt)) return `\x1b[1;${1 + (alt ? 2 : 0) + (ctrl ? 4 : 0)}${arrow}`;
  if (ctrl && /^[ @-_a-z]$/.test(keys)) keys = String.fromCharCode(keys.charCodeAt(0) & 0x1f);
  return alt ? `\x1b${keys}` : keys;
}

const control = (letter: string): [string, string] => [`Ctrl+${letter}`, modified(letter, { ctrl: true })];

/** Each is a label and what it sends. */
const keys: [string, string][] = [
  ["Esc", "\x1b"],
  ["Tab", "\t"],
  ["↑", "\x1b[A"],
  ["↓", "\x1b[B"],
  ["←", "\x1b[D"],
  ["→", "\x1b[C"],
  ["Enter", "\r"],
  control("C"),
  ["Shift+Tab", "\x1b[Z"],
  ...[..."RAEUWLDZ"].map(control),
  ["Home", "\x1b[H"],
  ["End", "\x1b[F"],
  ["PgUp", "\x1b[5~"],
  ["PgDn", "\x1b[6~"],
  ...[..."/-|~"].map((char): [string, string] => [char, char]),
  ["Alt+↑", "\x1b[1;3A"],
];

/** These end or suspend the program, so they take a second press. */
const drastic = ["Ctrl+D", "Ctrl+Z"];

export function KeyBar({ held, hold, press }: { held: Held; hold: (held: Held) => void; press: (keys: string) => void }) {
  const [armed, setArmed] = useState<string>();
  const onPress = (label: string, sent: string) => {
    const arming = drastic.includes(label) && armed !== label;
    setArmed(arming ? label : undefined);
    if (arming) setTimeout(() => setArmed((now) => (now === label ? undefined : now)), 3000);
    else press(sent);
  };
  return (
    // The terminal keeps the focus, or a phone would put its keyboard away.
    <div className="keys" role="group" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
      <Button aria-pressed={!!held.ctrl} onClick={() => hold({ ...held, ctrl: !held.ctrl })}>
        Ctrl
      </Button>
      <Button aria-pressed={!!held.alt} onClick={() => hold({ ...held, alt: !held.alt })}>
        Alt
      </Button>
      {keys.map(([label, sent]) => (
        <Button key={label} tone={armed === label ? "danger" : "plain"} onClick={() => onPress(label, sent)}>
          {armed === label ? `${label} again` : label}
        </Button>
      ))}
    </div>
  );
}
