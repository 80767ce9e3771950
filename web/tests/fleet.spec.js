import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, test as base } from "./chat.js";
import { numbered } from "./server.js";

const token = "the-hubs-token";

/** A hub in a lab, with the nodes that have joined it. */
class Hub {
  constructor(lab) {
    this.lab = lab;
  }

  async start() {
    const { dir: cwd, env } = this.lab;
    const args = ["--port", "0", "--nats-port", "0", "--api-token", token];
    this.process = spawn(process.env.AGENTAPI_HUB_BINARY, args, { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
    let log = "";
    this.url = await new Promise((resolve, reject) => {
      this.process.on("close", () => reject(new Error(`the hub ended: ${log}`)));
      this.process.stderr.on("data", (text) => {
        const port = /listening on http:\S+:(\d+)\n/.exec((log += text))?.[1];
        if (port) resolve(`http://localhost:${port}`);
      });
    });
  }

  async stop() {
    if (this.process.kill()) await once(this.process, "exit");
  }

  async call(route, body) {
    const [method, path] = route.split(" ");
    const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return response.json();
  }

  async join(name, ...flags) {
    const { key, hub } = await this.call("POST /v1/nodes", { name });
    return this.lab.serve("--hub", hub, "--hub-key", key, "--state-db", join(this.lab.home, `${name}.db`), ...flags);
  }

  task = (node, prompt, more) =>
    this.call("POST /v1/tasks", { prompt, runtime: "native-demo", projectPath: this.lab.dir, labels: { node }, ...more });
}

const test = base.extend({
  hub: async ({ lab }, use) => {
    const hub = new Hub(lab);
    await hub.start();
    await use(hub);
    await hub.stop();
  },
});

test("a hub shows its fleet, through machines that join, leave and return", async ({ chat, hub, lab, page, isMobile }) => {
  const sidebar = page.getByRole("navigation", { name: "Sessions" });
  const rows = sidebar.locator("[data-row]");
  const totals = sidebar.getByRole("definition");
  const machine = (name) => sidebar.getByRole("group", { name, exact: true });
  const showFleet = async () => isMobile && (await chat.button(/^(Sessions|Show the fleet)/).click());
  const hideFleet = async () => isMobile && (await chat.button("Close", sidebar).click());
  const project = join(lab.dir, "<i>shop");
  let laptop;

  await test.step("an empty fleet says how to add a machine", async () => {
    await page.goto(hub.url);
    await page.getByLabel("The API token").fill(token);
    await chat.press("Enter");
    await expect(page.getByRole("main")).toContainText(/No machines yet.*agentapi-hub node add NAME/);
    await chat.look("fleet-empty");
  });

  await test.step("what needs you comes first, then waiting tasks, then machines", async () => {
    lab.write("<i>shop/README.md", "A shop.\n");
    await hub.join("build-1", "--max-running", "4");
    lab.env.PATH = "/usr/bin:/bin"; // so that the next has none of the real agents
    laptop = await hub.join("laptop", "--max-running", "2", "--project", project, "--label", "os=mac");
    // The demo agent costs nothing.
    const paid = await hub.task("build-1", "[[say ok]]", { runtime: "claude" });
    expect((await hub.call(`GET /v1/tasks/${paid.key}?wait=200`)).outcome).toBe("completed");
    await hub.task("gpu", "Train the <b>ranker</b>");
    await hub.task("laptop", "approve", { projectPath: project });
    await expect.poll(async () => (await hub.call("GET /v1/sessions")).sessions.some(({ attention }) => attention)).toBe(true);
    await page.goto(`${hub.url}/chat/`);
    await expect(chat.card).toContainText("mkdir build");
    await showFleet();
    await expect(rows).toHaveText([
      "Needs you",
      /approve.*Needs an answer.*on laptop/,
      "Waiting for a machine",
      /Train the <b>ranker<\/b>.*node=gpu/,
      "Machines",
      /build-1.*Online.*0 of 4 running.*\$0\.01/,
      /Scripted title/,
      /laptop.*Online.*1 of 2 running.*\$0\.00/,
    ]);
    await expect(totals).toHaveText(["2 of 2", "1 of 6", "$0.01"]);
    await chat.look("fleet");
    await chat.button(/^Cancel “Train/).click();
    await chat.button("Cancel the task").click();
    await expect(rows).toHaveCount(6);
    await hideFleet();
  });

  await test.step("an approval is answered", async () => {
    await chat.pick("1");
    await expect(chat.task).toContainText("was allowed");
  });

  await test.step("a new session goes to the chosen machine", async () => {
    await showFleet();
    await chat.button("New session on build-1").click();
    const agents = chat.dialog.getByLabel("Agent").getByRole("option");
    const folder = chat.dialog.getByRole("combobox", { name: /^Folder/ });
    await expect(agents).toContainText(["Claude Code"]);
    await expect(folder).toHaveValue(lab.dir);
    await chat.dialog.getByLabel("Machine").selectOption("laptop");
    await expect(agents.filter({ hasText: "Claude Code" })).toHaveCount(0);
    await expect(folder).toHaveValue(project);
    await chat.look("fleet-new-session");
    await chat.button("Create").click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("<i>shop");
    await chat.ask("approve", "Needs you");
    // build-1 has the same folder and more room, so only the label can have sent it here.
    expect((await laptop.call("GET /v1/sessions")).total).toBe(2);
  });

  await test.step("a machine leaves and returns, and the draft stays", async () => {
    await chat.message.fill("echo a draft");
    await laptop.stop(isMobile ? "SIGTERM" : "SIGKILL"); // it says goodbye, or falls silent with its question open
    await expect(chat.status).toHaveText("Machine away");
    await expect(page.getByRole("alert")).toContainText("laptop is away");
    await expect(page).not.toHaveTitle(/Needs you|Working/);
    if (!isMobile) await expect(page.locator("[inert] .card")).toBeVisible();
    if (!isMobile) await expect(chat.task.locator(".rail .state")).toHaveText("Out of reach");
    await expect(page.locator(".transcript")).not.toContainText("Needs you");
    await chat.press("Control+Enter");
    await expect(chat.message).toHaveValue("echo a draft");
    await chat.look("fleet-away");
    await page.reload();
    await expect(chat.status).toHaveText("Machine away");
    await showFleet();
    await expect(rows).toHaveText([
      "Machines",
      /build-1/,
      /Scripted title/,
      /laptop.*Away.*2 sessions/,
      /Out of reach/,
      /Out of reach/,
    ]);
    await hideFleet();
    await laptop.start();
    await expect(chat.status).toHaveText("Ready");
    await chat.button("Send").click();
    await expect(chat.task.locator(".reply")).toContainText("a draft");
  });

  await test.step("hundreds of machines are drawn as they come into view, and can be filtered", async () => {
    await showFleet();
    await Promise.all(numbered(200, (n) => hub.call("POST /v1/nodes", { name: `agent-box-${n}` })));
    await expect(totals.first()).toHaveText("2 of 202");
    await machine("build-1").getByRole("button", { expanded: true }).click();
    await expect(rows).toContainText([/build-1/, /laptop/, /agent-box-1Away/, /agent-box-2Away/]);
    await expect(sidebar.getByRole("link", { name: /Scripted title/ })).toHaveCount(0);
    expect(await rows.count()).toBeLessThan(50);
    await chat.look("fleet-large");
    await sidebar.getByRole("searchbox").fill("OS=mac");
    await expect(rows).toHaveText(["Machines", /laptop/, /approve/, /approve/]);
    await sidebar.getByRole("searchbox").fill("box-200");
    await expect(rows).toHaveText(["Machines", /agent-box-200/]);
    await hub.call("DELETE /v1/nodes/agent-box-200");
    await expect(sidebar).toContainText("Nothing matches.");
  });
});
