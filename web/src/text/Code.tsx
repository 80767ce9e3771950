import { lazy, memo } from "react";
import { Boundary } from "../ui/Boundary";
import { CopyButton } from "../ui/Button";

const Highlighted = lazy(() => import("./highlight"));

/** Longer code, or code with a longer line, stays plain, since colouring it would freeze the page. */
const highlightLimit = 100_000;
const lineLimit = 1000;

export const Code = memo(function Code({ code, language }: { code: string; language?: string }) {
  if (!language || code.length > highlightLimit || code.split("\n").some((line) => line.length > lineLimit))
    return <code>{code}</code>;
  return (
    <code>
      <Boundary fallback={code}>
        <Highlighted code={code} language={language} />
      </Boundary>
    </code>
  );
});

export function CodeBlock(props: { code: string; language?: string }) {
  return (
    <div className="code">
      <pre tabIndex={0}>
        <Code {...props} />
      </pre>
      <CopyButton text={props.code} label="Copy the code" />
    </div>
  );
}
