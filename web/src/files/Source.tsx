import type { Schemas } from "agentapi-client";
import { baseName, short } from "../lib/format";
import { Code } from "../text/Code";

const reveal = (mark: HTMLElement | null) => mark?.scrollIntoView({ block: "center" });

export function Source({ content, line }: { content: Schemas["FileContent"]; line?: number }) {
  if (content.binary) return <p className="empty">This is not text. It has {short(content.size)} bytes.</p>;
  const code = content.content.replaceAll("\r\n", "\n").replace(/\n$/, "");
  const numbers = code.split("\n").map((_, i) => i + 1);
  return (
    <>
      {content.truncated && <p className="note">Only the first 1 MiB is shown.</p>}
      <div className="scroller source" tabIndex={0} role="region" aria-label="The file’s text">
        <pre className="numbers" aria-hidden>
          {numbers.join("\n")}
        </pre>
        <pre>
          {line && line <= numbers.length && <mark ref={reveal} style={{ top: `${line - 1}lh` }} data-line={line} />}
          <Code code={code} language={baseName(content.relative).split(".").at(-1)?.toLowerCase()} />
        </pre>
      </div>
    </>
  );
}
