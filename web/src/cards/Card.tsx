import { type ReactNode, useId, useState } from "react";
import { unmasked } from "../lib/format";
import { hasTouchKeyboard, useAfter, useKeys } from "../lib/hooks";
import { Button } from "../ui/Button";

const longTitle = 90;

/** When a card with the focus goes, the focus moves to the composer. On the next card, a digit being typed would answer it. */
const handBackFocus = (card: HTMLElement) => () => {
  if (!card.contains(document.activeElement) || hasTouchKeyboard()) return;
  queueMicrotask(() => document.getElementById("message")?.focus());
};

export function Card({
  kind,
  title,
  children,
  footer,
}: {
  kind: string;
  title: string;
  children?: ReactNode;
  footer: ReactNode;
}) {
  const id = useId();
  const [whole, setWhole] = useState(title.length <= longTitle);
  return (
    <section ref={handBackFocus} className="card" aria-labelledby={id} tabIndex={-1}>
      <div className="content" tabIndex={0}>
        <span className="caption warn">{kind}</span>
        <h2 id={id} className={whole ? "" : "clamp"}>
          {unmasked(title)}
        </h2>
        {!whole && (
          <button type="button" className="link" onClick={() => setWhole(true)}>
            Show the whole title
          </button>
        )}
        {children}
      </div>
      <div className="footer">{footer}</div>
    </section>
  );
}

/** Calls pick with 0 for the key 1, and so on, while the focus is on the card but not in a text field. */
export function useNumberKeys(pick: (index: number) => void) {
  useKeys((event) => {
    const ours = (event.target as Element).matches(":is(.card, .card *):not(input:not([type=radio], [type=checkbox]))");
    const plain = !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey;
    if (!plain || !/^[1-9]$/.test(event.key) || !ours) return;
    event.preventDefault();
    pick(Number(event.key) - 1);
  });
}

export interface Choice {
  label: string;
  description?: string;
  primary?: boolean;
  run: () => void;
}

/** A click or a key this soon was meant for whatever was there before. */
const armingMs = 500;

export function Choices({ choices }: { choices: Choice[] }) {
  const armed = useAfter(armingMs);
  useNumberKeys((index) => armed && choices[index]?.run());
  return (
    <div className={choices.some(({ label, description }) => description || label.length > 32) ? "choices tall" : "choices"}>
      {choices.map(({ label, description, primary, run }, i) => (
        <Button key={i} tone={primary ? "primary" : "plain"} aria-disabled={!armed} onClick={() => armed && run()}>
          {i < 9 && <kbd aria-hidden>{i + 1}</kbd>}
          <span>
            {label}
            {description && <small>{description}</small>}
          </span>
        </Button>
      ))}
    </div>
  );
}
