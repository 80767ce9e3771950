import { nameOf } from "../state/sessions";

/** An agent's initials, on a colour that is always the same for it. */
export function Mark({ agent }: { agent: string }) {
  const name = nameOf(agent);
  const hue = [...name].reduce((sum, char) => (sum * 37 + char.charCodeAt(0)) % 360, 9);
  const initials = name.match(/\p{Lu}/gu)?.length === 2 ? name.replace(/\P{Lu}/gu, "") : name.slice(0, 2);
  return <span className="mark" style={{ background: `oklch(0.52 0.13 ${hue})` }} data-initials={initials} aria-hidden />;
}
