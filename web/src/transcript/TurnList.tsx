import { ArrowDown } from "lucide-react";
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { windowTasks } from "../state/cache";
import type { Turn } from "../state/conversation";
import { useLive, useView } from "../state/live";
import { Boundary } from "../ui/Boundary";
import { Button } from "../ui/Button";
import { useMarks } from "./Search";
import { TurnView } from "./TurnView";

const nearEnd = 48;
const nearStart = 1500;

/** Draws only the turns in view. It stays at the end until the reader leaves it. */
export function TurnList({ turns, query }: { turns: Turn[]; query: string }) {
  const live = useLive();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const following = useRef(true);
  const lastTop = useRef(0);
  const paging = useRef(false);
  const [away, setAway] = useState(false);
  useMarks(scroller, query);

  const [seen, setSeen] = useState({ turns, grewAtStart: false });
  if (seen.turns !== turns) setSeen({ turns, grewAtStart: turns[0]!.id < seen.turns[0]!.id });

  useLayoutEffect(() => {
    const area = scroller.current!;
    const keepAtEnd = () => {
      if (following.current) area.scrollTop = area.scrollHeight;
      lastTop.current = area.scrollTop;
    };
    const observer = new ResizeObserver(keepAtEnd);
    observer.observe(area);
    observer.observe(area.firstElementChild!);
    keepAtEnd();
    return () => observer.disconnect();
  }, []);

  const jump = useView((view) => view.jump);
  const jumpTo = useEffectEvent((id: number) => {
    const index = turns.findIndex((turn) => turn.id === id);
    following.current = index < 0;
    if (index < 0) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
    else list.current?.scrollToIndex(index);
    live.view.patch({ jump: undefined });
  });
  useEffect(() => jump && jumpTo(jump.to), [jump]);

  const onScroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    const atEnd = scrollHeight - scrollTop - clientHeight < nearEnd;
    // Growth alone also moves the end away, so only a move up lets go of it.
    if (atEnd || scrollTop < lastTop.current) following.current = atEnd;
    lastTop.current = scrollTop;
    setAway(!following.current);
    if (scrollTop < nearStart && !following.current && !paging.current) {
      paging.current = true;
      const done = () => (paging.current = false);
      live.loadEarlier(windowTasks).then(done, done); // the next scroll tries again
    }
  };

  return (
    <>
      <div
        ref={scroller}
        className="scroller"
        tabIndex={0}
        role="region"
        aria-label="Conversation"
        onScroll={onScroll}
        // Opening a row must not push it out of sight.
        onClick={(event) => (event.target as Element).closest("summary, .toggle") && (following.current = false)}
      >
        <Virtualizer ref={list} data={turns} shift={seen.grewAtStart} bufferSize={400}>
          {(turn) => (
            <Boundary key={turn.id}>
              <TurnView turn={turn} query={query} />
            </Boundary>
          )}
        </Virtualizer>
      </div>
      {away && (
        <Button className="latest" onClick={() => live.view.patch({ jump: { to: Infinity } })}>
          <ArrowDown /> Latest
        </Button>
      )}
    </>
  );
}
