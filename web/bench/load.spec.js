// Prints the chat's figures. It asserts only that what it timed did happen.
import { Chat, expect, test } from "../tests/chat.js";
import { numbered } from "../tests/server.js";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const prompt = (n) =>
  `echo Task ${n}.\n\nA reply with **Markdown**, a list:\n\n- one\n- two\n\n${"Some more words. ".repeat(20)}`;

/** Opens the chat with no cache of any kind, and times how long its last task takes to be in view. */
async function openCold(browser, server, tasks) {
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.addInitScript((text) => {
    window.shown = new Promise((resolve) => {
      const check = () => {
        const last = [...document.querySelectorAll(".reply")].at(-1);
        const seen = last?.textContent.includes(text) && last.checkVisibility({ visibilityProperty: true });
        if (seen && last.getBoundingClientRect().top < innerHeight) resolve(performance.now());
        else requestAnimationFrame(check);
      };
      check();
    });
  }, `Task ${tasks}.`);
  await page.goto(`${server.url}/chat/`);
  const ms = await page.evaluate(() => window.shown);
  const bytes = await page.evaluate(() => performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0));
  await context.close();
  return { ms, bytes };
}

/** Scrolls up by 60 px in each of 600 frames, and gives the times between frames. */
const scrollUp = (area) =>
  new Promise((resolve) => {
    const times = [];
    const frame = (time) => {
      area.scrollBy(0, -60);
      if (times.push(time) <= 600) requestAnimationFrame(frame);
      else resolve(times.slice(1).map((time, i) => time - times[i]));
    };
    requestAnimationFrame(frame);
  });

test("first load, opening and scrolling", async ({ browser, lab, page }) => {
  const servers = new Map();
  for (const tasks of [20, 2000]) {
    const server = await lab.demo("--checkpoints=false");
    const prompts = numbered(tasks, prompt);
    while (prompts.length > 0) await server.run(prompts.splice(0, 500));
    servers.set(tasks, server);
  }
  const runs = { 20: [], 2000: [] };
  for (let i = 0; i < 9; i++) for (const [tasks, server] of servers) runs[tasks].push(await openCold(browser, server, tasks));
  for (const [tasks, all] of Object.entries(runs)) {
    console.log(
      `${tasks} tasks: open in ${median(all.map(({ ms }) => ms)).toFixed(0)} ms, ${median(all.map(({ bytes }) => bytes))} bytes`,
    );
  }

  const chat = new Chat(page);
  await chat.open(servers.get(2000));
  const report = async (name) => {
    const gaps = (await chat.scroller.evaluate(scrollUp)).toSorted((a, b) => a - b);
    console.log(
      `${name}: frames of ${gaps[300].toFixed(1)} ms, p99 ${gaps[594].toFixed(1)} ms, longest ${gaps.at(-1).toFixed(1)} ms`,
    );
  };
  await report("scrolling back page by page");
  await expect(chat.task).not.toContainText(/Task (19[5-9]|200)\d\./);
  await chat.button("Search").click();
  await page.getByRole("textbox", { name: "Search the conversation" }).fill("Task");
  await expect(page.getByRole("search")).toContainText("2,000 tasks");
  await chat.press("Escape");
  await report("scrolling with all 2,000 loaded");
});
