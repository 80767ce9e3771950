/** An agent's initials, on a colour that is always the same for it. */
export function Mark({ agent }: { agent: string }) {
  const hue = [...agent].reduce((sum, char) => (sum * 37 + char.charCodeAt(0)) % 360, 9);
  const initials = agent.replace(/^.*-/, "").slice(0, 2);
  return <span className="mark" style={{ background: `oklch(0.52 0.13 ${hue})` }} data-initials={initials} aria-hidden />;
}
