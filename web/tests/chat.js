import { readFileSync } from "node:fs";
import { test as base, expect } from "@playwright/test";
import { Lab } from "./server.js";

export { expect };

const axeSource = readFileSync("node_modules/axe-core/axe.min.js", "utf8");

async function seriousViolations(runOnly) {
  const { violations } = await window.axe.run({ ...(runOnly && { runOnly }), resultTypes: ["violations"], iframes: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

/** The chat in one tab. */
export class Chat {
  constructor(page) {
    this.page = page;
    this.message = page.getByRole("textbox", { name: "Message", exact: true });
    this.status = page.getByRole("status", { name: "Status" });
    this.tasks = page.getByRole("article");
    this.task = this.tasks.last();
    this.card = page.locator(".card");
    this.dialog = page.getByRole("dialog").last();
    this.explorer = page.getByRole("complementary", { name: "Explorer" });
    this.scroller = page.getByRole("region", { name: "Conversation" });
  }

  button = (name, within = this.page) => within.getByRole("button", { name, exact: typeof name === "string" });
  press = (key) => this.page.keyboard.press(key);

  async open(server, path = "/chat/") {
    await this.page.goto(server.url + path);
    await expect(this.status).toHaveText(/Ready|Working|Needs you|Limit/);
    return server;
  }

  async send(text) {
    await this.message.fill(text);
    await this.button(/^(Send|Queue)$/).click();
  }

  /** Sends a message, and waits for the state of its task. */
  async ask(text, state = "Done") {
    await this.send(text);
    await expect(this.task.locator(".prompt").first()).toContainText(text.split("\n")[0]);
    await this.shows(state);
  }

  shows = (state) => expect(this.task.locator(".rail .state")).toHaveText(state);

  /** Answers the card with a number key, once it takes one. */
  async pick(number) {
    await expect(this.card.getByRole("button").last()).toBeEnabled();
    await this.card.focus();
    await this.press(number);
  }

  async choose(menu, item, within) {
    await this.button(menu, within).click();
    await this.page.getByRole("menu").locator("[role^=menuitem]").filter({ hasText: item }).first().click();
  }

  async explore(tab) {
    if (!(await this.explorer.isVisible())) await this.button("Explorer").click();
    await this.explorer.getByRole("tab", { name: tab, exact: true }).click();
  }

  async downloaded(action) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return readFileSync(await download.path(), "utf8");
  }

  /** Checks the screen as it stands in both themes, and with -screens leaves its pictures in out/screens. */
  async look(name) {
    const { page } = this;
    if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axeSource);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      const path = `../out/screens/${name}-${base.info().project.name}-${colorScheme}.png`;
      if (process.env.SCREENS === "true") await page.screenshot({ path });
      // Only the colours differ between the themes.
      const runOnly = colorScheme === "dark" ? ["color-contrast"] : undefined;
      expect.soft(await page.evaluate(seriousViolations, runOnly), name).toEqual([]);
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), "the page is too wide").toBe(0);
  }
}

export const test = base.extend({
  // eslint-disable-next-line no-empty-pattern
  lab: async ({}, use) => {
    const lab = await Lab.open();
    await use(lab);
    await lab.close();
  },
  /** Every test also fails on an uncaught error, a breach of the policy, or a request to another host. */
  chat: async ({ page, context }, use) => {
    const faults = [];
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on("console", (message) => {
      const ours = message.location().url.includes("/chat/assets/");
      if (ours && message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    page.on("request", (request) => {
      const ours = request.frame() === page.mainFrame();
      if (ours && !/^(data:|blob:|http:\/\/(localhost|127\.0\.0\.1):)/.test(request.url())) faults.push(request.url());
    });
    await use(new Chat(page));
    expect(faults).toEqual([]);
  },
});

export const png = readFileSync("../internal/agent/demo/chart.png");

/** The script for a call of one of the agent's tools. */
export const tool = (name, input) =>
  `[[tool ${name} ${JSON.stringify(input).replaceAll("[[", "\\u005b[").replaceAll("]]", "]\\u005d")}]]`;
