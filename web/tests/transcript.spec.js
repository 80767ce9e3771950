import { expect, test } from "./chat.js";
import { numbered } from "./server.js";

const markdown = `echo
## Findings

The **retry** loop in \`lib/retry.go:2\` never backs off &amp; spins. See [the notes](https://example.com/notes).

- [x] Reproduce it
- [ ] Fix it

\`\`\`go
func wait(n int) time.Duration { return time.Second << n } // doubles
\`\`\`

| Try | Wait |
|---|--:|
| 1 | 1 s |`;

test("Markdown is drawn with highlighted code, and each reply has a raw toggle", async ({ chat, lab }) => {
  await chat.open(await lab.demo());
  await chat.look("empty");
  await chat.ask("echo **first**");
  await chat.ask(markdown);
  const reply = chat.task.locator(".reply");
  await expect(reply.getByRole("heading", { name: "Findings" })).toBeVisible();
  await expect(reply).toContainText("never backs off & spins");
  await expect(reply.getByRole("listitem")).toHaveText(["☑ Reproduce it", "☐ Fix it"]);
  await expect(reply.locator(".hljs-keyword").first()).toHaveText("func");
  await expect(reply.getByRole("cell", { name: "1 s" })).toHaveCSS("text-align", "right");
  await expect(reply.getByRole("link", { name: "the notes" })).toHaveAttribute("rel", "noopener noreferrer");
  await chat.look("markdown");

  await reply.hover();
  await chat.button("Show as raw text", reply).click();
  await expect(reply).toContainText("## Findings");
  await expect(chat.tasks.first().locator("strong")).toHaveText("first");
});

test("a task says how its terms ended it, and shows an output that its reply lacks @desktop", async ({ chat, lab }) => {
  lab.write("prices.json", JSON.stringify({ "demo-swift": { input: 1, output: 1, cache_read: 1, cache_write: 1 } }));
  const server = await chat.open(await lab.demo("--prices", "prices.json"));
  const order = async (task, state, text) => {
    await server.call("POST /v1/tasks", task);
    await expect(chat.task).toContainText(text);
    await chat.shows(state);
  };
  const outputSchema = { type: "object", required: ["verdict"] };
  const output = chat.task.getByRole("group", { name: "Output" });
  await order({ prompt: "slow", timeoutSeconds: 0.1 }, "Timed out", "The deadline passed");
  await order({ prompt: "tools", maxUsd: 1e-9 }, "Over budget", "over its budget");
  await order({ prompt: "echo {}", outputSchema }, "Invalid output", "cannot be used");
  await order({ prompt: "hello", effort: "heroic" }, "Refused", "heroic");
  await order({ prompt: 'echo {"verdict": "plain"}', outputSchema }, "Done", "plain");
  await expect(output).toHaveCount(0);
  await order({ prompt: 'echo {"verdict": "\\u003cb>hidden"}', outputSchema }, "Done", "hidden");
  await expect(output).toContainText('"verdict": "<b>hidden"');
  await chat.look("output");
});

test("nothing that an agent writes runs or loads @desktop", async ({ chat, lab, page }) => {
  const server = await lab.demo();
  const { headers } = await fetch(`${server.url}/chat/`);
  expect(headers.get("Content-Security-Policy")).toMatch(/default-src 'none'; script-src 'self';.*img-src 'self' data: blob:;/);
  await chat.open(server);
  await chat.ask(`echo
<script>window.ran = 1</script>

<img src=x onerror="window.ran = 1"> and <b onclick="window.ran = 1">bold</b>

![pixel](https://example.com/pixel.png) ![other](//example.com/other.png)

[one](javascript:window.ran=1) [two](JaVa&#115;cript:window.ran=1) [three](data:text/html,x) <javascript:window.ran=1>`);
  const reply = chat.task.locator(".markdown");
  await expect(reply).toContainText("<script>window.ran = 1</script>");
  await expect(reply).toContainText('<b onclick="window.ran = 1">bold</b>');
  await expect(reply.locator("img, script, b, button")).toHaveCount(0);
  await expect(reply.locator("a")).toHaveText(["Image: pixel"]);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test("a table or a line that would freeze the page stays plain @desktop", async ({ chat, lab }) => {
  await chat.open(await lab.demo());
  await chat.ask(`echo\n${"|a".repeat(500)}|\n${"|-".repeat(500)}|\n${"x\n".repeat(1000)}`);
  await expect(chat.task.locator(".reply .raw")).toContainText("|a|a|");
  await chat.ask(`echo long\n\`\`\`js\nlet a = "${"f".repeat(2000)}"\n\`\`\`\n\`\`\`js\nconst b = 1\n\`\`\``);
  await expect(chat.task.locator(".hljs-keyword")).toHaveText(["const"]);
});

test("a task shows its thinking, tools, time and cost", async ({ chat, lab, isMobile }) => {
  lab.write("../prices.json", '{"demo-swift": {"input": 30, "output": 150, "cache_read": 3, "cache_write": 0}}');
  const server = await chat.open(await lab.demo("--prices", "../prices.json"));
  await chat.ask("tools");
  const { cost } = await server.call("GET /cost");
  await expect(chat.task.locator(".rail")).toContainText(new RegExp(`\\d:\\d\\d.*\\ds\\$${cost.usd.toFixed(2)}`));
  await expect(chat.task.locator(".rail [title*=tokens]")).toHaveAttribute("title", /tokens in .* out/);

  const [note, prompt] = await Promise.all([".thinking", ".prompt"].map((part) => chat.task.locator(part).boundingBox()));
  expect(note.x > prompt.x + prompt.width, "thinking is in the margin").toBe(!isMobile);
  await chat.task.getByText("Thinking").click();
  await expect(chat.task.locator(".thinking code")).toHaveText("greet");
  const rows = chat.task.locator(".tool");
  expect(await rows.evaluateAll((all) => all.map((row) => row.dataset.status))).toEqual([
    "completed",
    "failed",
    "completed",
    "completed",
  ]);
  await chat.button(/Bash \$ go test -v/).click();
  await expect(rows.first().locator(".detail")).toContainText("--- PASS: TestGreet");
  await chat.button(/Edit$/).click();
  await expect(rows.nth(2).locator(".removed")).toHaveText('-func greet() string { return "Hello" }');
  await expect(rows.nth(2).locator(".added")).toContainText("+func greet(name string)");
  await expect(rows.last().locator("img")).not.toHaveJSProperty("naturalWidth", 0);
  await chat.look("tools");
  await chat.button("Image from Read").click();
  await expect(chat.dialog.getByRole("img", { name: "Image from Read" })).toBeVisible();
  await chat.look("picture");
});

test("outcomes are the true ones, and a closed notice stays closed", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.ask("fail", "Failed");
  await expect(chat.task).toContainText("The provider is overloaded.");
  await chat.ask("slow", "Working");
  await chat.button("Stop").click();
  await chat.shows("Stopped");
  await chat.ask("warn");
  await expect(page.getByRole("alert")).toContainText("the request was retried");
  await chat.look("outcomes");
  await chat.button("Close the notice").click();
  await page.reload();
  await chat.ask("hello");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a long conversation opens at its end, pages back, and is searched and exported whole", async ({ chat, lab, page }) => {
  const server = await lab.demo("--checkpoints=false");
  await server.run(numbered(70, (n) => `echo ${n === 3 ? "a Needle" : "hay"} ${n}.`));
  await chat.open(server);
  await expect(chat.task).toContainText("hay 70.");
  await expect(chat.task).toBeInViewport();
  expect(await chat.tasks.count()).toBeLessThan(20);

  await expect(async () => {
    await chat.scroller.evaluate((area) => area.scrollBy(0, -2000));
    await expect(chat.scroller.getByText("echo hay 1.")).toBeInViewport({ timeout: 200 });
  }).toPass({ intervals: [0] });
  await chat.button("Latest").click();
  await expect(chat.scroller.getByText("echo hay 70.")).toBeInViewport();

  await page.reload();
  await chat.button("Search").click();
  await page.getByRole("textbox", { name: "Search the conversation" }).fill("needle");
  await expect(page.getByRole("search")).toContainText("1 task");
  await expect(chat.tasks).toHaveText([/a Needle 3\./]);
  await expect.poll(() => page.evaluate(() => [...CSS.highlights.get("found")].map(String))).toEqual(["Needle", "Needle"]);
  await chat.look("search");
  await chat.press("Escape");

  await page.reload();
  const exported = await chat.downloaded(() => chat.choose("More", "Export as Markdown"));
  expect(exported.match(/(?<=^echo .*)\d+/gm)).toEqual(numbered(70, String));
  const lines = (await chat.downloaded(() => chat.choose("More", "Export as JSONL"))).trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual((await server.call("GET /timeline")).events);
});

test("the transcript follows a growing reply only while the reader is at its end", async ({ chat, lab }) => {
  const server = await lab.demo("--checkpoints=false");
  await server.run(numbered(12, (n) => `echo old ${n}.`));
  await chat.open(server);
  await server.run(["echo new one"]);
  await expect(chat.task.locator(".reply")).toContainText("new one");
  await expect(chat.task.locator(".reply")).toBeInViewport();
  await chat.scroller.evaluate((area) => area.scrollTo(0, 0));
  await expect(chat.scroller.getByText("echo old 1.")).toBeInViewport();
  await server.send("approve");
  await expect(chat.card).toBeVisible();
  await expect(chat.scroller.getByText("echo old 1.")).toBeInViewport();
});

test("a task is previewed, copied and exported as Markdown", async ({ chat, lab, page, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await chat.open(await lab.demo());
  await chat.ask("tools");
  const exported = await chat.downloaded(() => chat.choose("Task menu", "Export as Markdown"));
  expect(exported).toMatch(/^## You\n\ntools\n[^]*\*\*Bash\*\* \(completed\)[^]*--- PASS[^]*\*Done, started/);
  await chat.choose("Task menu", "Copy as Markdown");
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(exported);
  await chat.choose("Task menu", "Preview as Markdown");
  await expect(chat.dialog.locator("pre")).toHaveText(exported);
});

test("a task lists the files that it changed, and rewinds after a preview", async ({ chat, lab, page }) => {
  lab.write("kept.txt", "before\n");
  lab.commit();
  await chat.open(await lab.demo());
  await chat.ask("approve", "Needs you");
  lab.write("kept.txt", "after\n");
  lab.write("new.txt", "one\ntwo\n");
  await chat.button("Allow").click();

  await chat.task.getByText("2 files changed +3 −1").click();
  await expect(chat.task.locator(".changes li")).toHaveText(["kept.txt modified+1 −1", "new.txt added+2 −0"]);
  await chat.look("changes");
  await chat.button("Show the diff").click();
  await expect(chat.dialog.locator(".added")).toHaveText(["+after", "+one +two"]);
  await chat.press("Escape");

  await chat.button("Rewind…").click();
  await expect(chat.dialog.locator("pre")).toHaveText("kept.txt new.txt");
  expect(lab.read("kept.txt")).toBe("after\n");
  await chat.look("rewind");
  await chat.button("Rewind").click();
  await expect(page.getByText("Rewound 2 files.")).toBeVisible();
  expect(lab.read("kept.txt")).toBe("before\n");
  await chat.button("Undo").click();
  await expect.poll(() => lab.read("kept.txt")).toBe("after\n");

  lab.write("kept.txt", "my own edit\n");
  await chat.choose("Task menu", "Rewind files");
  await expect(chat.dialog.getByRole("alert")).toContainText("kept.txt");
  await expect(chat.button("Rewind")).toBeDisabled();
});
