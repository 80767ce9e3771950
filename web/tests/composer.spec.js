import { expect, png, test } from "./chat.js";

test("messages queue, and the queue is edited, reordered and steered", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  await chat.ask("approve", "Needs you");
  const long = `third ${"x".repeat(400)} end`;
  for (const text of ["first", "second", long, "fourth"]) await chat.send(text);
  const queue = page.getByRole("region", { name: "Queue" });
  const rows = queue.getByRole("listitem");
  await expect(queue).toContainText("4 queued · held until you answer");
  await chat.look("queue");

  await chat.button("Move up", rows.nth(1)).click();
  await expect(rows).toHaveText(["second", "first", /^third/, "fourth"]);
  await chat.button("Remove", rows.nth(1)).click();
  await expect(rows).toHaveCount(3);
  await chat.button("Edit", rows.nth(1)).click();
  await expect(chat.dialog.getByRole("textbox")).toHaveValue(long);
  await chat.dialog.getByRole("textbox").fill("third,\nedited");
  await chat.button("Save").click();
  await chat.button("Steer now", rows.last()).click();
  await expect(rows).toHaveText(["second", "third, edited"]);
  await chat.button("Allow").click();
  await expect.poll(server.prompts).toEqual(["approve", "fourth", "second", "third,\nedited"]);
  expect((await server.call("GET /tasks")).tasks).toHaveLength(3);
});

test("a message steers or interrupts the running task", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  await chat.ask("slow", "Working");
  await expect(page.locator(".activity")).toHaveText("Writing");
  await chat.message.fill("echo steered");
  await chat.button("Other ways to send").click();
  await chat.look("working");
  await page.getByRole("menuitem", { name: "Steer" }).click();
  await expect(chat.tasks).toHaveText([/Done.*You, while it worked.*echo steered/]);

  await chat.ask("slow", "Working");
  await chat.message.fill("echo next");
  await chat.press("Control+Shift+Enter");
  const outcomes = async () => (await server.call("GET /tasks")).tasks.map(({ outcome }) => outcome);
  await expect.poll(outcomes).toEqual(["completed", "cancelled", "completed"]);
});

test("pasted, dropped and chosen files are attached", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  const hand = (type, name, bytes) =>
    chat.message.evaluate(
      (field, [type, name, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], name));
        const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
        field.dispatchEvent(type === "paste" ? new ClipboardEvent(type, init) : new DragEvent(type, init));
      },
      [type, name, [...bytes]],
    );
  await hand("paste", 'my "chart".png', png);
  await hand("drop", "notes.txt", Buffer.from("notes"));
  await page.locator("input[type=file]").setInputFiles([
    { name: "spare.txt", mimeType: "text/plain", buffer: Buffer.from("spare") },
    { name: "huge.bin", mimeType: "text/plain", buffer: Buffer.alloc(11 << 20) },
  ]);
  await expect(page.getByText("huge.bin was not attached. It is over the limit of 10 MB.")).toBeVisible();
  await expect(page.getByRole("list", { name: "Attachments" }).getByRole("listitem")).toHaveCount(3);
  await chat.look("attachments");
  await chat.button("Remove spare.txt").click();

  await page.reload();
  await chat.ask("look at these");
  await expect(chat.task).toContainText("with 1 image(s)");
  await expect(chat.task.locator(".prompt img")).not.toHaveJSProperty("naturalWidth", 0);
  await expect(chat.task.locator(".prompt .chip")).toHaveText(["notes.txt"]);
});

test("menus and slash commands change the settings", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  const settings = async () => (await server.call("GET /settings")).settings;
  await chat.button(/^Permission mode/).click();
  await chat.look("mode-menu");
  await page.getByRole("menuitemradio", { name: /^Ask/ }).click();
  await chat.choose(/^Model/, "Demo Deep");
  await chat.choose(/^Model: Demo Deep/, "high");
  await expect.poll(settings).toEqual({ permission_mode: "ask", model: "demo-deep", effort: "high" });

  await chat.message.fill("/");
  await expect(page.getByRole("option")).toHaveCount(9);
  await chat.look("commands");
  await page.keyboard.type("mod");
  await chat.press("Tab");
  await page.keyboard.type("Demo Swift");
  await chat.button("Send").click();
  await expect(chat.button(/^Model: Demo Swift/)).toBeVisible();
  await chat.send("/think medium");
  await chat.send("/plan");
  await expect.poll(settings).toEqual({ permission_mode: "plan", model: "demo-swift", effort: "medium" });
  await chat.send("/mode sideways");
  await expect(page.locator(".toasts")).toContainText("ask");
  await expect(chat.message).toHaveValue("/mode sideways");
  await chat.button("Dismiss").click();
  await chat.send("/model");
  await expect(page.getByRole("menuitemradio", { name: /Demo Swift/ })).toBeChecked();
  await chat.look("model-menu");
  await chat.press("Escape");
  await chat.send("/help");
  await expect(chat.dialog).toContainText("/clear, /new");
  await chat.look("help");
  await chat.press("Escape");

  await chat.ask("/review is the agent’s own");
  await chat.send("/clear");
  await chat.button("Clear and restart").click();
  await expect(chat.tasks).toHaveCount(0);
  await chat.ask("hello");
  expect(await server.prompts()).toEqual(["hello"]);
});

test("the ring shows the context and limits, and an expired cache offers to compact", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.ask("cache");
  const hint = page.getByText("The prompt cache has expired");
  await expect(hint).toBeVisible();
  await chat.button(/^Context: 4\d% used/).click();
  await expect(page.getByRole("progressbar", { name: "Simulated limit" })).toHaveAttribute("value", "12");
  await expect(chat.dialog).toContainText("resets in");
  await chat.look("usage");
  await chat.press("Escape");

  await chat.button("Dismiss the cache hint").click();
  await page.reload();
  await chat.shows("Done");
  await expect(hint).toBeHidden();
  await chat.ask("cache again");
  await chat.button("Compact first").click();
  await expect(chat.button(/^Context: 1?\d% used/)).toBeVisible();
  await expect(hint).toBeHidden();
});

test("a draft and a failed send outlive the page, and a retry runs once", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  // The server gets the message, but its reply is lost.
  await page.route("**/message", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await chat.send("only once");
  await page.getByText("A retry will not run it twice.").waitFor();
  await page.route("**/message", (route) => route.abort(), { times: 1 });
  await chat.send("never arrived");
  await expect(chat.button("Retry")).toHaveCount(2);
  await chat.message.fill("half a thought\n日本語");

  await page.reload();
  await expect(chat.message).toHaveValue("half a thought\n日本語");
  await chat.look("unsent");
  const unsent = page.getByRole("group", { name: "Unsent message" });
  await chat.button("Retry", unsent.filter({ hasText: "only once" })).click();
  await chat.button("Retry", unsent.filter({ hasText: "never arrived" })).click();
  await expect(unsent).toHaveCount(0);
  await expect.poll(server.prompts).toEqual(["only once", "never arrived"]);
});

test("after a restart with no state file, nothing is retried or attached blindly @desktop", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  await page.route("**/message", (route) => route.fetch().then(() => route.abort()));
  await chat.send("perhaps ran");
  await page.locator("input[type=file]").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: png });
  await expect(chat.button("Remove a.png")).toBeVisible();
  await chat.message.fill("still here");
  await server.stop();
  await server.start();
  await expect(page.getByText("It may have run before the server restarted.")).toBeVisible();
  await expect(page.getByText("Attach again: a.png")).toBeVisible();
  await expect(chat.button("Retry").or(chat.button("Remove a.png"))).toHaveCount(0);
  await expect(chat.message).toHaveValue("still here");
});

test("a refused message says why, and goes back into the draft", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await page.route("**/message", (route) => route.fulfill({ status: 429, json: { detail: "The queue is full." } }));
  await chat.send("refused");
  await expect(page.getByRole("alert")).toHaveText("The queue is full. It was not sent.");
  await chat.message.fill("newer");
  await chat.button("Edit").click();
  await expect(chat.message).toHaveValue("newer\n\nrefused");
});
