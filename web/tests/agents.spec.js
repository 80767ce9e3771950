// These run the real agents against the lab's scripted model.
import { existsSync } from "node:fs";
import { expect, test, tool } from "./chat.js";

test("Claude Code: an approval, an edit, a subagent and an earlier session", async ({ chat, lab, page }) => {
  lab.write("greet.txt", "hello\n");
  lab.commit();
  await chat.open(await lab.serve("--permission-mode", "ask", "--", "claude"));
  await chat.ask("[[think Make it.]] [[run touch made.txt]] [[say Made **it**.]]", "Needs you");
  await expect(chat.card).toContainText("$ touch made.txt");
  expect(existsSync(`${lab.dir}/made.txt`)).toBe(false);
  await chat.look("claude-approval");
  await chat.pick("1");
  await expect(chat.task.locator(".reply strong")).toHaveText("it");
  await expect(chat.task).toContainText("1 file changed");
  await expect(chat.task.locator(".rail")).toContainText("$");
  expect(lab.read("made.txt")).toBe("");

  const file_path = `${lab.dir}/greet.txt`;
  await chat.ask(
    `${tool("Read", { file_path })} ${tool("Edit", { file_path, old_string: "hello", new_string: "goodbye", replace_all: true })}`,
    "Needs you",
  );
  await expect(chat.card.locator(".diff")).toHaveText("-hello +goodbye");
  await expect(chat.card).toContainText("replaces every occurrence");
  await chat.button("Allow").click();
  await chat.shows("Done");
  await chat.button("greet.txt", chat.task.locator(".tool").last()).click();
  await page.getByRole("tab", { name: "Diff" }).click();
  await expect(chat.dialog.locator(".added")).toHaveText(["+goodbye", "+goodbye"]);
  await chat.button("Close").click();

  const prompt = "[[run echo inner]] [[hold sub]] [[say found it]]";
  await chat.send(tool("Agent", { description: "Find the caller", subagent_type: "general-purpose", prompt }));
  await lab.awaitHold("sub");
  await expect(chat.button("Subagents: 1, 1 running")).toBeVisible();
  await chat.button("Steps").click();
  await expect(chat.explorer).toContainText("$ echo inner");
  await lab.release("sub");
  await expect(chat.explorer.locator(".reply")).toContainText("found it");
  await expect(chat.explorer.getByRole("tab", { name: "Webhook" })).toBeInViewport({ ratio: 1 });
  await chat.look("subagent");
  await chat.button("All subagents").click();
  await expect(chat.explorer.locator(".row")).toHaveText([/Find the caller.*Done/]);
  await chat.button("Close the explorer").click();
  await chat.shows("Done");

  await chat.send("/new");
  await chat.button("Clear and restart").click();
  await expect(chat.tasks).toHaveCount(0);
  await chat.ask("[[say second]]");
  await chat.explore("Session");
  await expect(page.getByRole("list", { name: "Earlier sessions" }).getByRole("listitem")).toHaveText([/Open now/, /3 prompts/]);
  await expect(
    page
      .getByRole("img", { name: /Cost per day/ })
      .locator("span")
      .last(),
  ).toBeVisible();
  await chat.look("explorer-session");
  await chat.button("Open").click();
  await chat.button("Open", chat.dialog).click();
  await expect(page.getByRole("listitem").filter({ hasText: "3 prompts" })).toContainText("Open now");
  await chat.button("Close the explorer").click();
  await expect(chat.task).toContainText("Find the caller");
});

test("Claude Code: odd tool calls neither hide anything nor break the page @desktop", async ({ chat, lab }) => {
  const cells = [{ id: "c1", cell_type: "markdown", source: ["notes"], metadata: {} }];
  lab.write("n.ipynb", JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }));
  await chat.open(await lab.serve("--permission-mode", "ask", "--", "claude"));
  const notebook_path = `${lab.dir}/n.ipynb`;
  const deletion = tool("NotebookEdit", { notebook_path, cell_id: "c1", new_source: "unused", edit_mode: "delete" });
  await chat.ask(`${tool("Read", { file_path: notebook_path })} ${deletion}`, "Needs you");
  await expect(chat.card).toContainText(`NotebookEdit: ${notebook_path}`);
  await expect(chat.card).toContainText("This deletes the cell c1.");
  await expect(chat.card.locator(".added")).toHaveCount(0);
  await chat.button("Allow").click();
  await chat.shows("Done");

  const padded = tool("Bash", { command: `touch a${"\n".repeat(60)}touch b` });
  await chat.ask(`${tool("Bash", { command: [{ toString: 1 }] })} ${padded}`, "Needs you");
  await expect(chat.card.locator(".command")).toHaveText("$ touch a ⋯ 59 blank lines ⋯ touch b");
  await expect(chat.task.locator(".tool")).toHaveCount(2);
});

test("Claude Code: a missing login is a card, whose command runs in the terminal", async ({ chat, lab, page }) => {
  delete lab.env.ANTHROPIC_API_KEY;
  const server = await chat.open(await lab.serve("--", "claude"));
  await expect(chat.card).toContainText("auth login");
  await chat.send("[[say later]]");
  await expect(page.getByText("held until the agent is logged in")).toBeVisible();
  await chat.look("login");
  await Promise.all([page.waitForResponse("**/login/retry"), chat.button("Check again").click()]);
  await chat.button("Run in terminal").click();
  await expect(page.locator(".xterm-rows")).toContainText((await server.call("GET /status")).login_required.command);
});

test("Claude Code's terminal: a dialog is a card, and TTY mode shows and drives the screen", async ({ chat, lab, page }) => {
  await chat.open(await lab.serve("--transport", "pty", "--permission-mode", "ask", "--", "claude"));
  await chat.ask("[[run touch made.txt]] [[say made it]]", "Needs you");
  await expect(chat.card.locator(".screen")).toContainText("touch made.txt");
  await chat.look("terminal-dialog");
  await chat.pick("1");
  await expect(chat.task.locator(".reply")).toHaveText("made it");
  await chat.shows("Done");
  expect(lab.read("made.txt")).toBe("");

  const options = ["Ash", "Elm"].map((label) => ({ label, description: "a tree" }));
  const questions = [false, true].map((multiSelect, i) => ({ question: `Tree ${i}?`, header: `H${i}`, multiSelect, options }));
  await chat.ask(`[[tool AskUserQuestion ${JSON.stringify({ questions })}]] [[say planted]]`, "Needs you");
  const press = (name) => chat.card.getByRole("button", { name }).click();
  await chat.card.getByLabel("Your own answer").fill("an oak");
  await page.keyboard.press("Enter");
  await press("[ ] Elm");
  await expect(chat.card.locator(".screen")).toContainText("[✔] Elm");
  await press("Continue");
  await expect(chat.card.locator(".screen")).toContainText(/an oak.*Elm/s);
  await press("Submit answers");
  await expect(chat.task.locator(".reply")).toHaveText("planted");
  await chat.shows("Done");

  await chat.button("TTY mode").click();
  const screen = page.locator(".xterm-rows");
  await expect(screen).toContainText("planted");
  await page.keyboard.type("[[words 3 1]]");
  await expect(screen).toContainText("[[words 3 1]]");
  await chat.button("Enter").click();
  await expect(screen).toContainText("w0 w1 w2");
  await chat.look("tty");
  await chat.button("Chat").click();
  await expect(chat.scroller).toContainText("w0 w1 w2");
});

test("Gemini CLI over ACP: an approval and a reply @desktop", async ({ chat, lab }) => {
  await chat.open(await lab.serve("--transport", "acp", "--", "gemini"));
  await chat.ask("[[run touch made.txt]] [[say made it]]", "Needs you");
  await expect(chat.card).toContainText("touch made.txt");
  await chat.card.locator(".primary").click();
  await expect(chat.task.locator(".reply")).toHaveText("made it");
  expect(lab.read("made.txt")).toBe("");
});

test("Codex: a command's exit code shows on its row @desktop", async ({ chat, lab }) => {
  await chat.open(await lab.serve("--permission-mode", "bypass", "--", "codex"));
  await chat.ask("[[run echo oops; exit 3]] [[say it failed]]");
  await expect(chat.task.locator(".tool")).toContainText(/\$ echo oops; exit 3.*oops.*exit 3/);
});

test("Codex: a conversation that is open elsewhere is a card, which tries again or goes on in a copy @desktop", async ({
  chat,
  lab,
  page,
}) => {
  const holder = await lab.serve("--", "codex");
  await holder.run(["walrus [[say noted]]"]);
  const conversation = async (server) => (await server.call("GET /status")).agent_session_id;
  const held = await conversation(holder);
  const server = await chat.open(await lab.serve("--", "codex"));
  await expect(server.call(`POST /sessions/${held}/resume`)).rejects.toThrow("another process");
  await expect(chat.card).toContainText("Open elsewhere");
  await expect(chat.status).toHaveText("Needs you");
  await expect(page).toHaveTitle(/^Needs you/);
  await chat.send("[[recall walrus]]");
  await expect(page.getByText("1 queued · held while the conversation is open elsewhere")).toBeVisible();
  await chat.button("Try again").click();
  await expect(page.getByRole("alert")).toHaveText(["It is still open there."]);
  await chat.look("open-elsewhere");

  await chat.button("Go on in a copy").click();
  await expect(chat.task.locator(".reply")).toHaveText("remembered");
  await expect(chat.card.or(page.getByRole("alert"))).toHaveCount(0);
  expect(await conversation(server)).not.toBe(held);
});
