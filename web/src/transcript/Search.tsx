import { Search as SearchIcon, X } from "lucide-react";
import { type RefObject, useEffect } from "react";
import { plural } from "../lib/format";
import { useConversation, useLive, useView } from "../state/live";
import { attempt } from "../state/toasts";
import { IconButton } from "../ui/Button";

export function SearchBar({ found }: { found?: number }) {
  const live = useLive();
  const text = useView(({ search }) => search);
  const partial = useConversation(({ earlier }) => earlier);
  useEffect(() => attempt(live.loadEarlier()), [live, partial]);
  const close = () => {
    live.view.patch({ search: undefined });
    document.getElementById("message")?.focus();
  };
  return (
    <div className="bar search" role="search">
      <SearchIcon />
      <input
        id="search"
        autoFocus
        className="grow"
        aria-label="Search the conversation"
        placeholder="Search the conversation"
        value={text}
        onChange={(event) => live.view.patch({ search: event.target.value })}
        onKeyDown={(event) => event.key === "Escape" && close()}
      />
      <span role="status" className="muted">
        {found !== undefined && (partial ? "Searching…" : plural(found, "task"))}
      </span>
      <IconButton icon={X} label="Close the search" onClick={close} />
    </div>
  );
}

const markedLimit = 2000;

function rangesOf(root: Node, query: string) {
  const ranges: Range[] = [];
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode());) {
    const text = (node as Text).data.toLowerCase();
    const last = (node as Text).length - query.length;
    for (
      let at = text.indexOf(query);
      at >= 0 && at <= last && ranges.length < markedLimit;
      at = text.indexOf(query, at + query.length)
    ) {
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + query.length);
      ranges.push(range);
    }
  }
  return ranges;
}

/** Marks a text wherever it shows, without touching the elements. */
export function useMarks(area: RefObject<HTMLElement | null>, query: string) {
  useEffect(() => {
    const root = area.current;
    if (!root || query === "" || !CSS.highlights) return;
    const mark = () => CSS.highlights.set("found", new Highlight(...rangesOf(root, query)));
    const observer = new MutationObserver(mark);
    observer.observe(root, { subtree: true, childList: true, characterData: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights.delete("found");
    };
  }, [area, query]);
}
