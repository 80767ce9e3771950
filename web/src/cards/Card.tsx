import { type ReactNode, useId, useState } from "react";
import { unmasked } from "../lib/format";
import { hasTouchKeyboard, useKeys } from "../lib/hooks";
import { Button } from "../ui/Button";

const longTitle = 90;

/** When a card with the focus goes, the focus moves to the next card, or else to the composer. */
const handBackFocus = (card: HTMLElement) => () => {
  if (!card.contains(document.activeElement) || hasTouchKeyboard()) return;
  queueMicrotask(() => (document.querySelector<HTMLElement>(".card") ?? document.getElementById("message"))?.focus());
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

/** Calls pick with 0 for the key 1, and so on, unless the key was meant for something else. */
export function useNumberKeys(pick: (index: number) => void) {
  useKeys((event) => {
    const elsewhere = "input:not([type=radio], [type=checkbox]), textarea, select, [role=dialog], [role=menu], .xterm";
    const plain = !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey;
    if (!plain || !/^[1-9]$/.test(event.key) || (event.target as Element).closest(elsewhere)) return;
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

export function Choices({ choices }: { choices: Choice[] }) {
  useNumberKeys((index) => choices[index]?.run());
  return (
    <div className={choices.some(({ label, description }) => description || label.length > 32) ? "choices tall" : "choices"}>
      {choices.map(({ label, description, primary, run }, i) => (
        // The second half of a double click could land on the next card.
        <Button key={i} tone={primary ? "primary" : "plain"} onClick={(event) => event.detail < 2 && run()}>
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
