import { once } from "node:events";
import { createServer, request } from "node:http";
import { Chat, expect, test } from "./chat.js";

test("a crash in the middle of a reply loses nothing, and the chat goes on by itself", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo("--state-db", `${lab.home}/state.db`));
  await chat.ask("echo before");
  await chat.ask("slow", "Working");
  await chat.send("echo queued");
  await expect(page.getByText("1 queued")).toBeVisible();
  await expect(chat.task).toContainText("1 2 3 4");
  await server.stop("SIGKILL");
  await expect(chat.status).toHaveText("Reconnecting");
  await expect(page).toHaveTitle(/^Reconnecting/);
  await chat.send("echo meanwhile");
  await expect(chat.button("Retry")).toBeVisible();
  await chat.look("offline");

  await server.start();
  await expect(chat.status).toHaveText("Ready");
  await expect(page).not.toHaveTitle(/^Reconnecting/);
  await chat.button("Retry").click();
  await expect(chat.task).toContainText(/Done.*echo meanwhile/);
  await chat.scroller.evaluate((area) => area.scrollTo(0, 0));
  await expect(chat.tasks).toHaveText([/^Done.*before/, /^Interrupted.*slow/, /^Done.*queued/, /^Done.*meanwhile/]);
  const kept = (await server.call("GET /messages")).messages[3].content;
  await expect(chat.tasks.nth(1).locator(".reply p")).toHaveText(kept.split("\n\n"));
});

test("a broken stream resumes from its cursor with no gap or repeat @desktop", async ({ chat, lab, page }) => {
  const sockets = [];
  await page.routeWebSocket(/\/events\?delta/, (socket) => sockets.push({ socket, upstream: socket.connectToServer() }));
  const server = await chat.open(await lab.demo());
  await chat.ask("slow", "Working");
  await expect(chat.task).toContainText("1 2 3");
  await sockets[0].socket.close();
  await expect.poll(() => sockets[1]?.socket.url()).toMatch(/epoch=\w+&since=\d+/);
  await expect(chat.task).toContainText("8 9");
  await chat.button("Stop").click();
  await chat.shows("Stopped");
  await expect(chat.task.locator(".reply p")).toHaveText((await server.call("GET /messages")).messages[1].content.split("\n\n"));
});

test("a conversation shows from the cache before its stream answers @desktop", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  await chat.ask("echo cached");
  const cached = () =>
    page.evaluate(async () => {
      const result = (call) => new Promise((resolve) => (call.onsuccess = () => resolve(call.result)));
      const db = await result(indexedDB.open((await indexedDB.databases())[0].name));
      const [conversation] = await result(db.transaction("conversations").objectStore("conversations").getAll());
      return conversation?.turns[0]?.task?.outcome;
    });
  await expect.poll(cached).toBe("completed");

  const { promise: held, resolve: release } = Promise.withResolvers();
  const urls = [];
  await page.routeWebSocket(/\/events\?delta/, async (socket) => {
    urls.push(socket.url());
    await held;
    socket.connectToServer();
  });
  await page.route(/\/events\?delta/, (route) => route.abort());
  await page.goto("about:blank");
  await server.run(["echo missed"]);
  await page.goto(`${server.url}/chat/`);
  await expect(chat.tasks).toHaveText([/cached/]);
  release();
  await expect(chat.tasks).toHaveText([/cached/, /missed/]);
  expect(urls[0]).toMatch(/since=\d+/);
});

test("seven tabs all stay live @desktop", async ({ chat, lab, context }) => {
  const server = await chat.open(await lab.demo());
  const tabs = [chat];
  while (tabs.length < 7) {
    tabs.push(new Chat(await context.newPage()));
    await tabs.at(-1).open(server);
  }
  await tabs[6].send("approve");
  for (const tab of tabs) await expect(tab.card).toBeVisible();
  await tabs[3].button("Allow").click();
  for (const tab of tabs) {
    await expect(tab.task).toContainText("The command was allowed.");
    await expect(tab.card).toHaveCount(0);
  }
});

test("the chat works under any base path, and behind a proxy that passes no WebSocket @desktop", async ({ chat, lab, page }) => {
  const server = await lab.demo("--chat-base-path", "/deep/down/ui");
  await chat.open(server, "/");
  await expect(page).toHaveURL(`${server.url}/deep/down/ui/embed`);
  await chat.ask("echo direct");

  const prefix = "/@me/work/apps/agent";
  const proxy = createServer((incoming, reply) => {
    if (!incoming.url.startsWith(`${prefix}/`)) return reply.writeHead(404).end();
    const headers = { ...incoming.headers, connection: "close", upgrade: "" };
    const forwarded = request(server.url + incoming.url.slice(prefix.length), { method: incoming.method, headers }, (response) =>
      response.pipe(reply.writeHead(response.statusCode, response.headers)),
    );
    forwarded.on("error", () => reply.destroy());
    reply.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  try {
    await chat.open({ url: `http://127.0.0.1:${proxy.address().port}${prefix}` }, "/chat");
    await chat.ask("tools");
    await expect(chat.task.locator("img")).not.toHaveJSProperty("naturalWidth", 0);
    await chat.explore("Tasks");
    await expect(chat.explorer.locator(".row")).toHaveCount(2);
  } finally {
    proxy.close();
    proxy.closeAllConnections();
  }
});

test("a token signs in by a link or a dialog, and never stays in the page", async ({ chat, lab, page, context }) => {
  lab.env.AGENTAPI_API_TOKEN = "sésame+42";
  const server = await chat.open(await lab.demo(), `/chat/embed#token=${encodeURIComponent("sésame+42")}`);
  await expect(page).toHaveURL(`${server.url}/chat/embed`);
  await chat.ask("echo private");
  expect(JSON.stringify(await context.storageState())).not.toContain("same+42");

  await chat.choose("More", "Sign out");
  await expect(chat.dialog).toContainText(`localhost:${server.port}`);
  await expect(chat.tasks).toHaveCount(0);
  await chat.button("Cancel").click();
  await chat.button("Sign in").click();
  await page.getByLabel("API token").fill("wrong");
  await chat.press("Enter");
  await expect(chat.dialog.getByRole("alert")).toHaveText("That token is not right.");
  await chat.look("sign-in");
  const other = new Chat(await context.newPage());
  await other.page.goto(server.url);
  await other.page.getByLabel("API token").fill("sésame+42");
  await other.press("Enter");
  await expect(other.task).toContainText("private");
  await expect(chat.task).toContainText("private");
});

test("a scoped token does in the chat what its scopes allow @desktop", async ({ chat, lab, page }) => {
  const server = await lab.demo();
  const { token, id } = await server.call("POST /v1/tokens", { name: "guest", scopes: ["read", "approve"] });
  await server.send("approve");
  await chat.open(server, `/chat/#token=${token}`);
  await chat.button(/^Always allow/).click();
  await expect(chat.card.getByRole("alert")).toContainText("admin scope");
  await chat.button("Allow").click();
  await chat.shows("Done");
  await chat.send("hello");
  await expect(page.getByRole("alert")).toContainText("send scope");
  expect((await server.call("GET /v1/audit")).entries[1]).toMatchObject({ tokenId: id, details: { decision: "allow" } });
});
