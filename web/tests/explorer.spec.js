import { expect, png, test } from "./chat.js";
import { numbered } from "./server.js";

test("the explorer indexes tasks, events, links and files", async ({ chat, lab, page }) => {
  lab.write("greet.go", "package greet\n");
  const server = await lab.demo("--checkpoints=false");
  await server.run([
    "tools",
    "echo See https://example.com/a?b=1 and `docs/guide.md`.",
    ...numbered(35, (n) => `echo filler ${n}`),
  ]);
  await chat.open(server);

  await chat.explore("Links");
  await expect(chat.explorer.getByRole("link")).toHaveText(["https://example.com/a?b=1"]);
  await chat.look("explorer-links");

  await chat.explore("Timeline");
  const kinds = chat.explorer.locator(".event b");
  await expect(kinds.first()).toHaveText("Reply");
  await chat.button("Thinking", chat.explorer).click();
  await expect(kinds).toHaveText(["Thinking"]);
  await chat.button("System", chat.explorer).click();
  await chat.button("Tools", chat.explorer).click();
  await expect(kinds).toHaveCount(10);
  await kinds.getByText("Bash result").click();
  await expect(chat.explorer.locator("pre")).toContainText("--- PASS");
  await chat.look("explorer-timeline");

  await chat.explore("Files");
  await expect(chat.explorer.locator(".link")).toHaveText(["docs/guide.md", "chart.png", "greet.go", "NOTES.md"]);
  await chat.look("explorer-files");
  await chat.explorer.getByRole("textbox").fill("GREET.go");
  await chat.press("Enter");
  await expect(chat.dialog).toContainText("package greet");
  await chat.press("Escape");

  await chat.explore("Tasks");
  await chat.look("explorer-tasks");
  await chat.explorer.locator(".rows").evaluate((list) => list.scrollTo(0, 1e6));
  await chat.button(/^tools/, chat.explorer).click();
  await expect(page.getByRole("article", { name: "Task: tools" })).toBeInViewport();

  await chat.explore("Session");
  await chat.button("Restart…").click();
  await chat.button("Clear and restart").click();
  await expect.poll(server.prompts).toEqual([]);
});

test("a path opens its file at the line, with its diff, or is looked for", async ({ chat, lab, page }) => {
  const source = (word) => numbered(200, (n) => (n === 120 ? `const ${word} = true` : `// line ${n}`)).join("\n");
  lab.write("repo/lib/retry.go", source("old"));
  lab.write("a/twin.txt", "in a");
  lab.write("b/twin.txt", "in b");
  lab.commit();
  lab.write("repo/lib/retry.go", source("fixed"));
  await chat.open(await lab.demo());
  await chat.ask("echo `lib/retry.go:120`, `twin.txt`, `/etc/hosts.txt` and `object.field`");
  await expect(chat.task.locator(".markdown .link")).toHaveCount(3);

  await chat.button("lib/retry.go:120").click();
  await expect(chat.dialog).toContainText("The agent wrote lib/retry.go.");
  await expect(chat.dialog.locator(".hljs-keyword")).toBeInViewport();
  const [mark, word] = await Promise.all(["mark", ".hljs-keyword"].map((part) => chat.dialog.locator(part).boundingBox()));
  expect(Math.abs(mark.y - word.y)).toBeLessThan(5);
  await chat.look("file");
  await page.getByRole("tab", { name: "Diff" }).click();
  await expect(chat.dialog.locator(".added")).toHaveText("+const fixed = true");
  await chat.look("file-diff");
  await chat.button("Close").click();

  await chat.button("twin.txt").click();
  await chat.button("b/twin.txt").click();
  await expect(chat.dialog).toContainText("in b");
  await chat.button("Close").click();
  await chat.button("/etc/hosts.txt").click();
  await expect(chat.dialog.getByRole("alert")).toContainText("outside");
});

test("previews show Markdown, images and pages, and a page cannot reach the chat or the API", async ({ chat, lab, page }) => {
  const server = await lab.demo();
  lab.write(
    "docs/read me.md",
    "\ufeff# Guide\r\n\r\n![chart](img/chart.png) ![remote](https://example.com/x.png)\r\n\r\n[page](../site.html)",
  );
  lab.write("docs/img/chart.png", png);
  lab.write("site.css", "h1 { color: rgb(0, 100, 0) }");
  lab.write(
    "site.html",
    `<link rel="stylesheet" href="site.css"><h1>A page</h1><img src="gone.png" alt=""><script>
      const tries = [async () => parent.document.title, () => fetch("${server.url}/status", { mode: "no-cors" }), async () => localStorage.setItem("a", 1)];
      Promise.allSettled(tries.map((run) => run())).then((all) => document.body.append(all.map(({ status }) => status).join()));
    </script>`,
  );
  await chat.open(server);
  await chat.ask("echo [guide](docs/read%20me.md) `docs/img/chart.png`");

  await chat.button("docs/img/chart.png").click();
  await expect(chat.dialog.locator("img")).not.toHaveJSProperty("naturalWidth", 0);
  await chat.button("Close").click();
  await chat.button("guide").click();
  await expect(chat.dialog.getByRole("heading", { name: "Guide" })).toBeVisible();
  await expect(chat.dialog.locator("img")).not.toHaveJSProperty("naturalWidth", 0);
  await chat.look("preview-markdown");

  await chat.button("page").click();
  await expect(chat.dialog).toContainText("<h1>A page</h1>");
  await expect(page.locator("iframe")).toHaveCount(0);
  await page.getByRole("tab", { name: "Preview" }).click();
  const frame = page.frameLocator("iframe");
  await expect(frame.locator("h1")).toHaveCSS("color", "rgb(0, 100, 0)");
  await expect(frame.locator("body")).toContainText("rejected,rejected,fulfilled");
  await expect(chat.dialog).toContainText("Left out: gone.png");
  await chat.look("preview-page");
});

test("in TTY mode a link that runs over rows opens whole @desktop", async ({ chat, lab, page }) => {
  const address = `https://example.com/${"long/".repeat(30)}end`;
  await chat.open(await lab.serve("--type", "custom", "--", "sh", "-c", `echo ${address}; exec sh`));
  await page.evaluate(() => (window.open = (opened) => (window.opened = opened)));
  await chat.button("TTY mode").click();
  await expect(page.getByRole("link", { name: address })).toBeVisible();
  await page.locator(".xterm-screen").hover({ position: { x: 50, y: 10 } });
  await page.locator(".xterm-cursor-pointer").click({ position: { x: 50, y: 10 } });
  await expect.poll(() => page.evaluate(() => window.opened)).toBe(address);
});

test("the shell takes typed keys and those of the key bar, and offers its last link", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.send("/terminal");
  const screen = page.locator(".xterm-rows");
  const key = (name) => chat.button(name, page.getByRole("group", { name: "Keys" })).click();
  await expect(screen).toContainText(/[$#]/);
  const address = `https://example.com/${"long/".repeat(40)}end`;
  await page.keyboard.type(`echo sum=$((6*7)) 日本 ${address}; cat -v\n`);
  await expect(screen).toContainText("sum=42");
  await expect(page.getByRole("link", { name: address })).toHaveAttribute("href", address);
  await key("↑");
  await key("Ctrl");
  await page.keyboard.type("b");
  await key("Alt");
  await page.keyboard.type("xy");
  await key("|");
  await expect(screen).toContainText("^[[A^B^[xy|");
  await chat.look("shell");
  await key("Ctrl+C");

  await chat.button("Chat").click();
  await chat.button("Terminal").click();
  await expect(screen).toContainText("sum=42");
  await key("Ctrl+D");
  await page.keyboard.type("echo alive=$((1+1))\n");
  await expect(screen).toContainText("alive=2");
  await page.keyboard.type("echo ready=$((1+2)); exec cat\n");
  await expect(screen).toContainText("ready=3");
  // Both presses are in one task of the page, so the timer that disarms the key cannot come between.
  const armed = await page.getByRole("button", { name: /^Ctrl\+D/ }).evaluate(async (button) => {
    if (button.textContent === "Ctrl+D") button.click();
    await Promise.resolve();
    const label = button.textContent;
    button.click();
    return label;
  });
  expect(armed).toBe("Ctrl+D again");
  await chat.button("Start a new shell").click();
  await expect(screen).toContainText(/[$#]/);
  await expect(screen).not.toContainText("alive");
});
