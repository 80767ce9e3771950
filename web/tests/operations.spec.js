import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "./chat.js";

test("MCP servers and profiles are managed in the explorer", async ({ chat, lab, page }) => {
  await chat.open(await lab.serve("--", "claude"));
  const saved = () => JSON.parse(lab.read(".mcp.json")).mcpServers;
  const servers = page.getByRole("list", { name: "MCP servers" }).getByRole("listitem");
  const profiles = page.getByRole("list", { name: "MCP profiles" }).getByRole("listitem");
  const confirm = async (action, restart = false) => {
    await page.getByLabel("Restart the agent now").setChecked(restart);
    await chat.button(action, chat.dialog).click();
    await expect(page.locator(".modal.small")).toHaveCount(0);
  };
  await chat.explore("MCP");
  await chat.button("Add a server…").click();
  await page.getByLabel("Name").fill("notes");
  await page.getByLabel("Configuration").fill('{"command": "no-such-program",}');
  await chat.button("Save", chat.dialog).click();
  await expect(chat.dialog.getByRole("alert")).toContainText("not JSON");
  await chat.look("mcp-server");
  await page.getByLabel("Configuration").fill('{"command": "no-such-program"}');
  await confirm("Save");
  await chat.button("Check").click();
  await expect(servers).toHaveText([/notes (invalid|unreachable)/]);

  await chat.button("Edit notes").click();
  await page.getByLabel("Configuration").fill('{"command": "true"}');
  await confirm("Save");
  await chat.button("Check").click();
  await expect(servers).toHaveText([/notes ready.*\/true/]);
  await chat.button("Save as a profile…").click();
  await page.getByLabel("Name").fill("work");
  await chat.press("Enter");
  await expect(profiles).toHaveText([/work notes/]);
  await chat.look("explorer-mcp");
  const exported = await chat.downloaded(() => chat.button("Export").click());
  expect(JSON.parse(exported)).toEqual({ work: { notes: { command: "true" } } });

  await chat.button("Remove notes").click();
  await confirm("Remove");
  expect(saved()).toEqual({});
  await chat.button("Delete work").click();
  await chat.button("Delete").click();
  await expect(profiles).toHaveCount(0);
  const buffer = Buffer.from(`\ufeff${exported.replaceAll("\n", "\r\n")}`);
  await chat.explorer.locator("input[type=file]").setInputFiles({ name: "p.json", mimeType: "application/json", buffer });
  await chat.button("Import").click();
  await chat.button("Apply…").click();
  await confirm("Apply", true);
  await expect(page.getByText("The agent has restarted.")).toBeVisible();
  expect(saved()).toEqual({ notes: { command: "true" } });
});

test("the webhook is set up and tried in the explorer", async ({ chat, lab, page }) => {
  const received = [];
  const receiver = createServer(async (request, reply) => {
    const body = await text(request);
    const signature = createHmac("sha256", "hush").update(`${request.headers["x-agentapi-timestamp"]}.${body}`).digest("hex");
    received.push([JSON.parse(body).type, request.headers["x-agentapi-signature-256"] === `sha256=${signature}`]);
    reply.writeHead(204).end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  try {
    const server = await chat.open(await lab.demo("--webhook-events", "task.completed"));
    await chat.explore("Webhook");
    await expect(page.getByRole("tab", { name: "MCP" })).toHaveCount(0);
    await page.getByLabel("Receiver URL").fill(`http://127.0.0.1:${receiver.address().port}/hook`);
    await page.getByLabel("Signing secret").fill("hush");
    await page.getByLabel("Usage limits").check();
    await chat.button("Save").click();
    await expect(page.getByLabel("Signing secret")).toHaveAttribute("placeholder", /^Set/);
    await chat.button("Send a test event").click();
    await expect(chat.explorer).toContainText("The receiver answered 204 No Content.");
    await chat.look("explorer-webhook");

    await page.getByText("Delivery and payload").click();
    await page.getByLabel("Payload template").fill("{{.Nothing}}");
    await chat.button("Save").click();
    await expect(chat.explorer.getByRole("alert")).toContainText("Nothing");
    await page.getByLabel("Payload template").fill("");
    await chat.button("Save").click();
    await expect(chat.explorer).toContainText("Saved.");
    expect((await server.call("GET /webhook")).events.toSorted()).toEqual(["limit.*", "task.completed"]);
    await server.run(["hello"]);
    await expect
      .poll(() => received)
      .toEqual([
        ["webhook.test", true],
        ["task.completed", true],
      ]);
  } finally {
    receiver.close();
    receiver.closeAllConnections();
  }
});
