// Takes the README's picture.
import { expect, test } from "../tests/chat.js";

test.use({ viewport: { width: 1200, height: 1060 }, deviceScaleFactor: 1.5 });

test("picture", async ({ chat, lab, page }) => {
  lab.commit();
  const server = await lab.serve();
  await server.run(["hello"], `/s/${await server.session("Upgrade the linter")}`);
  await server.send("slow", `/s/${await server.session("Write the release notes")}`);
  const { id } = await server.call("POST /v1/sessions", { runtime: "native-demo", projectPath: lab.dir, worktree: true });
  await server.call(`PATCH /v1/sessions/${id}`, { title: "Let greet take a name" });
  await chat.open(server, `/chat/?session=${id}`);
  await chat.ask("tools: run the tests, then let greet take a name");
  await chat.ask("approve: make a folder for the build", "Needs you");
  await expect(chat.tasks.first()).toContainText("tokens");
  await expect(chat.tasks.first()).toBeInViewport({ ratio: 1 });
  await expect(chat.button("Allow")).toBeEnabled();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "../docs/chat.png" });
});
