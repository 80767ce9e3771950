import { refused, type Schemas } from "agentapi-client";
import { useState } from "react";
import { useLoad } from "../lib/hooks";
import { type Live, type OpenFile, useLive } from "../state/live";
import { Diff } from "../text/Diff";
import { FileLink } from "../text/Markdown";
import { Modal, Problem } from "../ui/Modal";
import { Tabs } from "../ui/Tabs";
import { kindOf, Preview } from "./Preview";
import { Source } from "./Source";

/** An agent may name a file relative to a repository below its directory, so a missing one is looked for. */
async function locate({ api }: Live, path: string, signal: AbortSignal) {
  const read = (path: string) => api.GET("/files/content", { params: { query: { path } }, signal });
  try {
    return { content: await read(path) };
  } catch (error) {
    if (!refused(error, 404)) throw error;
  }
  const { matches, complete } = await api.GET("/files/find", { params: { query: { path } }, signal });
  const [only] = matches;
  return only && matches.length === 1 ? { content: await read(only.relative), found: true } : { matches, complete };
}

const noChange: Record<string, string> = {
  unchanged: "The file is as it was committed.",
  not_in_repo: "The file is in no git repository.",
};

function Changes({ path, change }: { path: string; change?: string }) {
  const { api } = useLive();
  const { data, error } = useLoad(path, (signal) => api.GET("/files/diff", { params: { query: { path } }, signal }));
  return (
    <div className="scroller padded flow">
      {change && (
        <>
          <h3 className="caption">This tool call</h3>
          <Diff diff={change} />
        </>
      )}
      <h3 className="caption">Not yet committed</h3>
      <Problem text={error} />
      {data?.truncated && <p className="note">The diff is cut at 1 MiB.</p>}
      {data && (data.diff ? <Diff diff={data.diff} /> : <p className="muted">{noChange[data.status]}</p>)}
    </div>
  );
}

const tabs = [
  { id: "file", name: "File" },
  { id: "diff", name: "Diff" },
  { id: "preview", name: "Preview" },
];

function Content({ file, content }: { file: OpenFile; content?: Schemas["FileContent"] }) {
  const path = content?.relative ?? file.path;
  const kind = content && kindOf(path);
  // A page's scripts run only when the user asks for its preview.
  const opensOnPreview = kind === "image" || (kind === "markdown" && !file.line);
  const [tab, setTab] = useState(!content ? "diff" : opensOnPreview ? "preview" : "file");
  return (
    <Tabs label="Views of the file" tabs={kind ? tabs : tabs.slice(0, 2)} value={tab} onChange={setTab}>
      {tab === "diff" && <Changes path={path} change={file.change} />}
      {tab === "file" &&
        (content ? <Source content={content} line={file.line} /> : <p className="empty">There is no such file now.</p>)}
      {tab === "preview" && content && <Preview content={content} />}
    </Tabs>
  );
}

export default function FileViewer({ file }: { file: OpenFile }) {
  const live = useLive();
  const { data, error } = useLoad(file.path, (signal) => locate(live, file.path, signal));
  return (
    <Modal title={data?.content?.relative ?? file.path} shape="large" onClose={() => live.view.patch({ file: undefined })}>
      <Problem text={error} />
      {data?.found && <p className="note">The agent wrote {file.path}.</p>}
      {data?.matches?.length === 0 && (
        <p className="note">No file has this name{data.complete ? "" : ", as far as the search went"}.</p>
      )}
      {data?.matches?.length ? (
        <div className="scroller padded flow">
          <p>Several files have this name:</p>
          {data.matches.map(({ relative }) => (
            <FileLink key={relative} file={{ ...file, path: relative }}>
              {relative}
            </FileLink>
          ))}
        </div>
      ) : (
        (data || (error && file.change)) && <Content key={file.line} file={file} content={data?.content} />
      )}
    </Modal>
  );
}
