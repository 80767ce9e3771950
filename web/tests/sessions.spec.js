import { expect, test } from "./chat.js";

async function sidebarOf({ page, button }) {
  const sidebar = page.getByRole("navigation", { name: "Sessions" });
  await expect(page.getByRole("menu").or(page.locator(".modal.small"))).toHaveCount(0);
  if (!(await sidebar.isVisible())) await button(/^Sessions/).click();
  return sidebar;
}

test("sessions are made, renamed, tagged, forked and deleted", async ({ chat, lab, page }) => {
  lab.commit();
  const server = await lab.serve();
  await page.goto(server.url);
  await expect(page.getByRole("heading", { name: "No sessions yet" })).toBeVisible();
  await chat.look("no-sessions");
  await chat.button("New session").click();
  await page.getByLabel("Agent").selectOption("native-demo");
  await page.getByLabel("Folder").fill("/no/such/folder");
  await page.getByLabel("git worktree").check();
  await chat.button("Create").click();
  await expect(chat.dialog.getByRole("alert")).toContainText("/no/such/folder");
  await chat.look("new-session");
  await page.getByLabel("Folder").fill(lab.dir);
  await chat.button("Create").click();
  await chat.ask("echo one");
  await chat.ask("echo two");
  await expect(page.getByRole("navigation")).toHaveCount(0);

  await chat.choose(/^Menu of/, "Rename", await sidebarOf(chat));
  await chat.dialog.getByRole("textbox").fill("<b>Parser</b>");
  await chat.press("Enter");
  await chat.choose("Menu of <b>Parser</b>", "Tag", await sidebarOf(chat));
  await chat.dialog.getByRole("textbox").fill("urgent");
  await chat.press("Enter");
  await expect((await sidebarOf(chat)).getByRole("link")).toHaveText([/<b>Parser<\/b>.*agentapi\/.*urgent/]);
  const [source] = (await server.call("GET /v1/sessions")).sessions;
  expect(source).toMatchObject({ runtime: "native-demo", projectPath: lab.dir, tag: "urgent" });

  await chat.choose(/^Menu of/, "Fork");
  await expect(page).not.toHaveURL(new RegExp(source.id));
  await expect(chat.tasks).toHaveCount(2);
  const copy = page.url();
  await chat.choose("Task menu", "Fork from here", chat.tasks.first());
  await expect(page).not.toHaveURL(copy);
  await expect(chat.tasks).toHaveText([/echo one/]);

  const sidebar = await sidebarOf(chat);
  await chat.choose(/^Menu of/, "Delete", sidebar.locator(".session", { has: page.locator("[aria-current]") }));
  await chat.look("delete");
  await chat.button("Delete").click();
  await expect(chat.tasks).toHaveCount(2);
  expect((await server.call("GET /v1/sessions")).total).toBe(2);
});

test("the sidebar puts what needs you first, and each session keeps its own draft", async ({ chat, lab, page }) => {
  const server = await lab.serve();
  const waiting = await server.session("Migrate the billing tables");
  await server.run(["fail"], `/s/${await server.session("Upgrade the linter")}`);
  const working = await server.session("Write the release notes");
  const idle = await server.session("Fix the retry loop");
  await server.run(["tools"], `/s/${idle}`);
  await chat.open(server, `/chat/?session=${idle}`);
  await chat.message.fill("a draft");
  await server.send("approve", `/s/${waiting}`);
  await server.send("slow", `/s/${working}`);
  await expect(page).toHaveTitle("(1) · Fix the retry loop · agentapi");

  const sidebar = await sidebarOf(chat);
  await expect(sidebar.getByRole("link")).toHaveText([/billing.*Needs an answer/, /release.*Working/, /retry/, /linter.*Failed/]);
  await chat.look("sidebar");
  await sidebar.getByRole("link", { name: /billing/ }).click();
  await expect(chat.card).toContainText("mkdir build");
  await expect(chat.message).toHaveValue("");
  await page.goBack();
  await expect(chat.message).toHaveValue("a draft");

  await server.call(`DELETE /v1/sessions/${idle}`);
  await expect(page.getByRole("main")).toContainText(/This session is gone.*a draft/);
  await chat.button("Open another session").click();
  await expect(chat.card).toBeVisible();

  await chat.open(server, `/chat/embed?session=${waiting}`);
  await expect(chat.card).toBeVisible();
  await expect(chat.button(/^Sessions/)).toHaveCount(0);
  await chat.look("embed");
});
