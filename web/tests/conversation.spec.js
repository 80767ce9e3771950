// The transcript's reducer, with no browser.
import { expect, test } from "@playwright/test";
import { blank, wholeTurns, withEvents, withPage } from "../src/state/conversation.ts";

const seeded = (seed) => (below) => (seed = (seed * 48271) % 0x7fffffff) % below;

/** A random conversation as its events, with the items that they add up to. */
function invent(pick) {
  const [events, items, tasks] = [[], [], []];
  for (let steps = pick(80); steps > 0; steps--) {
    const open = items.filter(({ done }) => !done);
    const item = open[pick(open.length + 1)];
    const text = `${pick(1000)} `;
    const move = pick(6);
    if (move === 0 || tasks.length === 0) {
      const id = tasks.length * 2;
      tasks.push({ id, status: "completed" });
      items.push({ id: items.length, kind: "text", from_user: true, task_id: id, message_id: id, text, done: true });
      events.push({ name: "item_update", data: { ...items.at(-1) } }, { name: "task_update", data: tasks.at(-1) });
    } else if (!item) {
      items.push({ id: items.length, kind: "text", task_id: tasks.at(-1).id, text });
      events.push({ name: "item_update", data: { ...items.at(-1) } });
    } else if (move < 4) {
      item.text += text;
      events.push({ name: "item_delta", data: { id: item.id, text } });
    } else {
      const append = move === 4;
      Object.assign(item, { text: append ? item.text + text : text, done: pick(2) === 0 });
      events.push({ name: "item_update", data: { ...item, text, append } });
    }
  }
  return { events, items, tasks };
}

const outline = (turns) => turns.map(({ task, items }) => [task?.id, items.map(({ id, text }) => [id, text])]);

test("any batching of events, and any paging, gives the same transcript @desktop", () => {
  for (let seed = 1; seed <= 300; seed++) {
    const pick = seeded(seed);
    const { events, items, tasks } = invent(pick);
    const page = (from, to) => ({
      earlier: from > 0,
      tasks: tasks.slice(from, to),
      items: items.filter(({ task_id }) => task_id >= from * 2 && task_id < to * 2),
      requests: [],
    });
    const want = outline(tasks.map((task, i) => ({ task, items: page(i, i + 1).items })));

    let live = blank;
    while (events.length > 0) {
      const [before, frozen] = [live, JSON.stringify(live)];
      live = withEvents(live, events.splice(0, 1 + pick(9)));
      if (JSON.stringify(before) !== frozen) throw new Error(`seed ${seed}: an earlier state was changed in place`);
    }
    expect(outline(live.turns), `seed ${seed}`).toEqual(want);

    let from = Math.max(0, tasks.length - 1 - pick(3));
    let paged = withPage(blank, page(from, tasks.length));
    const late = items.find(({ from_user, task_id }) => !from_user && task_id < from * 2);
    if (late) paged = withEvents(paged, [{ name: "item_update", data: late }]);
    while (from > 0) {
      expect(outline(wholeTurns(paged)), `seed ${seed}`).toEqual(want.slice(from));
      const to = from;
      paged = withPage(paged, page((from = pick(from)), to));
    }
    expect(outline(wholeTurns(paged)), `seed ${seed}`).toEqual(want);
  }
});
