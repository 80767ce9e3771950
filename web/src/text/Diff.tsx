import { memo } from "react";

/** Splits a diff into runs of added, removed, unchanged and heading lines. */
function runsOf(diff: string) {
  const runs: { kind: string; text: string }[] = [];
  let inHunk = !/^(diff |--- |Index: )/.test(diff);
  for (const line of diff.trimEnd().split("\n")) {
    if (line.startsWith("diff ")) inHunk = false;
    const heading = !inHunk || /^(@@|\*\*\* )/.test(line);
    if (line.startsWith("@@")) inHunk = true;
    const kind = heading ? "heading" : line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same";
    const last = runs.at(-1);
    if (last?.kind === kind) last.text += `${line}\n`;
    else runs.push({ kind, text: `${line}\n` });
  }
  return runs;
}

export const Diff = memo(function Diff({ diff }: { diff: string }) {
  return (
    <pre className="diff" tabIndex={0}>
      {runsOf(diff).map(({ kind, text }, i) => (
        <span key={i} className={kind}>
          {text}
        </span>
      ))}
    </pre>
  );
});
