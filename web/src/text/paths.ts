import type { OpenFile } from "../state/live";

const place = /(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:-L?\d+)?)$/;
const pathLike = /^[\p{L}\p{N}_./@+-]{1,300}$/u;
const knownEnding =
  /\.(c|cc|cpp|cs|css|go|h|html|java|jsx?|json|kt|md|mjs|php|png|py|rb|rs|sh|sql|svg|swift|toml|tsx?|txt|xml|ya?ml)$/i;

/** Reads `lib/foo.go:12` or `foo.go#L12`. */
export function fileAt(text: string): OpenFile {
  const found = place.exec(text);
  return { path: text.slice(0, found?.index).replace(/#.*/, ""), line: Number(found?.[1] ?? found?.[2]) || undefined };
}

/** The file that a piece of inline code names, if it looks like one and not like `a.b` in a program. */
export function fileNamedBy(code: string): OpenFile | undefined {
  const file = fileAt(code.slice(0, 400));
  const named = knownEnding.test(file.path) || /\/[^/]+\.[a-z]\w*$/i.test(file.path);
  return named && pathLike.test(file.path) ? file : undefined;
}

/** Resolves a link in the file at from. An address with a scheme or a host names no file. */
export function fileLinkedBy(href: string, from: string): OpenFile | undefined {
  const file = fileAt(href);
  if (file.path === "" || /^([a-z][\w+.-]*:|\/\/)/i.test(file.path)) return undefined;
  // The query's own decoder takes a stray % as it is.
  const path = new URLSearchParams(`p=${file.path.replace(/[+&]/g, encodeURIComponent)}`).get("p")!;
  return { ...file, path: path.startsWith("/") ? path : from.slice(0, from.lastIndexOf("/") + 1) + path };
}
