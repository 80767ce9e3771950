import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ReactNode } from "react";

const lowlight = createLowlight(common);

function render(node: RootContent, key: number): ReactNode {
  if (node.type !== "element") return "value" in node && node.value;
  return (
    <span key={key} className={(node.properties.className as string[]).join(" ")}>
      {node.children.map(render)}
    </span>
  );
}

export default function Highlighted({ code, language }: { code: string; language: string }) {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(render) : code;
}
