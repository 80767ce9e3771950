import type { Schemas } from "agentapi-client";
import { useRef } from "react";
import { useLoad } from "../lib/hooks";
import { useLive } from "../state/live";
import { Markdown } from "../text/Markdown";
import { Problem } from "../ui/Modal";

export function kindOf(path: string) {
  if (/\.html?$/i.test(path)) return "page";
  if (/\.(md|markdown)$/i.test(path)) return "markdown";
  return /\.(png|jpe?g|gif|webp|bmp|ico|svg)$/i.test(path) ? "image" : undefined;
}

/** A srcdoc frame would inherit our policy and run no script, so the page is handed to a frame with its own. */
function Page({ path }: { path: string }) {
  const { api } = useLive();
  const handed = useRef(false);
  const { data, error } = useLoad(path, (signal) => api.GET("/files/preview", { params: { query: { path } }, signal }));
  if (!data) return <Problem text={error} />;
  return (
    <>
      {data.missing.length > 0 && (
        <p className="note raw long" tabIndex={0}>
          Left out: {data.missing.map(({ ref, reason }) => `${ref} (${reason})`).join(", ")}
        </p>
      )}
      <iframe
        title={`Preview of ${path}`}
        sandbox="allow-scripts"
        src="preview.html"
        onLoad={({ currentTarget }) => {
          if (!handed.current) currentTarget.contentWindow?.postMessage(data.html, "*");
          handed.current = true;
        }}
      />
    </>
  );
}

export function Preview({ content: { relative: path, content } }: { content: Schemas["FileContent"] }) {
  const live = useLive();
  const kind = kindOf(path);
  if (kind === "page") return <Page path={path} />;
  if (kind === "image")
    return <img className="whole" src={live.address(`files/image?${new URLSearchParams({ path })}`)} alt={path} />;
  return (
    <div className="scroller padded" tabIndex={0}>
      <Markdown text={content.replace(/^\uFEFF/, "")} path={path} />
    </div>
  );
}
