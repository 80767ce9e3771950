// Markdown becomes React elements, never HTML, so nothing in it can run or load by itself.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createContext, Fragment, memo, type ReactNode, use, useDeferredValue, useMemo } from "react";
import { isWebAddress } from "../lib/browser";
import { type OpenFile, useLive } from "../state/live";
import { Boundary } from "../ui/Boundary";
import { CodeBlock } from "./Code";
import { fileLinkedBy, fileNamedBy } from "./paths";

/** Longer text is shown as it is. */
const markdownLimit = 200_000;

const cellLimit = 20_000;

/** At most how many cells its tables have. Short rows are padded, so a few KB can ask for millions. */
function cellsIn(text: string) {
  let [cells, columns] = [0, 0];
  for (const line of text.split(/\r\n?|\n/)) {
    if (line.trim() === "") columns = 0;
    else if (/^[\s>|:-]+$/.test(line)) columns = Math.max(columns, line.split("|").length - 1);
    cells += columns;
  }
  return cells;
}

const SourcePath = createContext("");

const decoded = (text: string) =>
  text.replace(/&#?\w{1,32};/g, (entity) =>
    new DOMParser().parseFromString(`<pre>.${entity}`, "text/html").body.textContent.slice(1),
  );

export function FileLink({ file, children }: { file: OpenFile; children: ReactNode }) {
  const { view } = useLive();
  return (
    <button type="button" className="link" onClick={() => view.patch({ file })}>
      {children}
    </button>
  );
}

export function WebLink({ href, children }: { href: string; children: ReactNode }) {
  if (!isWebAddress(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Link({ href, children }: { href: string; children: ReactNode }) {
  const file = fileLinkedBy(href, use(SourcePath));
  return file ? <FileLink file={file}>{children}</FileLink> : <WebLink href={href}>{children}</WebLink>;
}

function Image({ href, text }: Tokens.Image) {
  const live = useLive();
  const file = fileLinkedBy(href, use(SourcePath));
  if (file) return <img src={live.address(`files/image?${new URLSearchParams({ path: file.path })}`)} alt={text} />;
  return <WebLink href={href}>Image: {text || href.slice(0, 100)}</WebLink>;
}

function Table({ header, rows }: Tokens.Table) {
  const cells = (row: Tokens.TableCell[], Cell: "th" | "td") =>
    row.map(({ tokens, align }, i) => (
      <Cell key={i} style={{ textAlign: align ?? undefined }}>
        {all(tokens)}
      </Cell>
    ));
  return (
    <table tabIndex={0}>
      <thead>
        <tr>{cells(header, "th")}</tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <tr key={i}>{cells(row, "td")}</tr>
        ))}
      </tbody>
    </table>
  );
}

const all = (tokens: Token[], inLink = false) =>
  tokens.map((token, i) => <Fragment key={i}>{one(token as MarkedToken, inLink)}</Fragment>);

function one(token: MarkedToken, inLink = false): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading": {
      const Heading = `h${Math.min(token.depth + 2, 6)}` as "h3";
      return <Heading>{all(token.tokens)}</Heading>;
    }
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={Number(token.start)}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "table":
      return <Table {...token} />;
    case "hr":
    case "br":
      return <token.type />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{all(token.tokens, inLink)}</token.type>;
    case "codespan": {
      const file = !inLink && fileNamedBy(token.text);
      const code = <code>{token.text}</code>;
      return file ? <FileLink file={file}>{code}</FileLink> : code;
    }
    case "link":
      return <Link href={decoded(token.href)}>{all(token.tokens, true)}</Link>;
    case "image":
      return inLink ? token.text || "Image" : <Image {...token} />;
    case "text":
      return token.tokens ? all(token.tokens, inLink) : decoded(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="raw">{token.text}</p> : token.text;
  }
}

// While a reply grows, only its last block is drawn again.
const Block = memo(
  ({ token }: { token: Token; links: number }) => one(token as MarkedToken),
  (a, b) => a.token.raw === b.token.raw && a.links === b.links,
);

const Blocks = memo(function Blocks({ text, breaks }: { text: string; breaks: boolean }) {
  const tokens = new Lexer({ gfm: true, breaks }).lex(text);
  const links = Object.keys(tokens.links).length;
  return tokens.map((token, i) => <Block key={i} token={token} links={links} />);
});

/** path is that of the file, if the text is one: its links are relative to it, and its lines flow. */
export function Markdown({ text, path }: { text: string; path?: string }) {
  const settled = useDeferredValue(text);
  const raw = <p className="raw">{text}</p>;
  const tooBig = useMemo(() => settled.length > markdownLimit || cellsIn(settled) > cellLimit, [settled]);
  if (tooBig) return raw;
  return (
    <div className="markdown">
      <SourcePath value={path ?? ""}>
        <Boundary fallback={raw}>
          <Blocks text={settled} breaks={path === undefined} />
        </Boundary>
      </SourcePath>
    </div>
  );
}
