import { expect, test } from "./chat.js";

test("an approval shows what would run, and takes a denial with feedback", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.ask("approve", "Needs you");
  await expect(chat.card).toContainText("$ mkdir build");
  await expect(chat.status).toHaveText("Needs you");
  await expect(page).toHaveTitle(/^Needs you/);
  await chat.look("approval");

  // Digits that are typed in a field, or anywhere but on the card, answer nothing.
  await expect(chat.button("Allow")).toBeEnabled();
  await chat.scroller.focus();
  await chat.press("2");
  await chat.message.pressSequentially("1");
  await chat.card.getByRole("textbox", { name: "Feedback" }).pressSequentially("use 1 folder");
  await chat.pick("3");
  await expect(chat.task.locator(".reply")).toContainText("use 1 folder");
  await expect(chat.task.locator(".tool")).toContainText("Denied");
  await expect(chat.card).toHaveCount(0);
});

test("a card takes no answer in its first moment @desktop", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await page.evaluate(() =>
    new MutationObserver((_, observer) => {
      const allow = document.querySelector(".card .primary");
      if (allow) observer.disconnect();
      allow?.click();
    }).observe(document.body, { childList: true, subtree: true }),
  );
  await chat.ask("approve", "Needs you");
  await chat.button("Deny").click();
  await expect(chat.task).toContainText("The command was refused.");
});

test("questions come one at a time, and a secret answer is not shown", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.ask("question", "Needs you");
  await expect(chat.button("Next")).toBeDisabled();
  await chat.card.focus();
  await chat.press("2");
  await chat.press("Enter");
  await expect(chat.card).toContainText("Question 2 of 4");
  await chat.press("1");
  await chat.press("3");
  await chat.card.getByRole("textbox").fill("Fuzzing");
  await chat.look("question");
  await chat.button("Terminal").click();
  await chat.button("Chat").click();
  await chat.button("Back").click();
  await expect(chat.card.getByRole("radio", { name: /Python/ })).toBeChecked();
  await chat.button("Next").click();
  await chat.button("Next").click();
  await chat.card.getByRole("textbox").fill("greeter");
  await chat.press("Enter");
  await chat.card.locator("input[type=password]").fill("hunter2");
  await chat.button("Send answers").click();
  await expect(chat.task.locator(".reply")).toContainText(
    "Language: Python Checks: Tests, Benchmarks, Fuzzing Name: greeter Token: (received, and not shown)",
  );
  await expect(page.locator("body")).not.toContainText("hunter2");

  await chat.ask("question again", "Needs you");
  await chat.button("Stop").click();
  await expect(chat.task).toContainText("You can still answer with a message.");
});

test("a plan is read as Markdown, and sent back or approved", async ({ chat, lab, page }) => {
  await chat.open(await lab.demo());
  await chat.ask("plan", "Needs you");
  await expect(chat.card.getByRole("listitem")).toHaveCount(3);
  expect((await chat.card.boundingBox()).height).toBeLessThanOrEqual(0.6 * page.viewportSize().height);
  await chat.look("plan");
  await chat.card.getByRole("textbox").fill("Add docs");
  await chat.button("Keep planning").click();
  await expect(chat.task).toContainText(/more planning.*Add docs/s);
  await chat.ask("plan again", "Needs you");
  await chat.button("Approve").click();
  await expect(chat.task).toContainText("You approved the plan.");
});

test("a usage limit holds the queue until its card lets it go", async ({ chat, lab, page }) => {
  const server = await chat.open(await lab.demo());
  await chat.ask("approve", "Needs you");
  await chat.send("limit");
  await chat.send("held back");
  await expect(page.getByText("2 queued")).toBeVisible();
  await chat.button("Allow").click();
  await chat.shows("Limit reached");
  await expect(page.getByText("1 queued · held by a usage limit")).toBeVisible();
  await chat.button("Continue at reset").click();
  await expect(chat.card).toContainText("The task goes on at");
  await chat.button("Do not continue").click();
  await chat.look("limit");
  await chat.button("Send queued tasks").click();
  await expect.poll(server.prompts).toEqual(["approve", "limit", "held back"]);

  await chat.ask("limit", "Limit reached");
  await chat.button("Continue now").click();
  await expect(chat.task.locator(".prompt")).toContainText("Continue");
});

test("everything from a message to a file works by keyboard alone @desktop", async ({ chat, lab, page }) => {
  lab.write("greet.go", "package greet\n");
  await chat.open(await lab.demo());
  const tabTo = async (target, key = "Tab") => {
    await target.waitFor();
    for (let i = 0; i < 60 && !(await target.evaluate((element) => element === document.activeElement)); i++)
      await chat.press(key);
    await expect(target).toBeFocused();
  };
  await page.keyboard.type("approve");
  await chat.press("Shift+Enter");
  await page.keyboard.type("please\n");
  await expect(chat.button("Allow")).toBeEnabled();
  await chat.press("Escape");
  await chat.press("1");
  await expect(chat.task).toContainText("The command was allowed.");
  await expect(chat.message).toBeFocused();
  await page.keyboard.type("tools\n");
  await expect(chat.task).toContainText("were made up");

  await tabTo(chat.button("greet.go"), "Shift+Tab");
  await chat.press("Enter");
  await expect(chat.dialog).toContainText("package greet");
  await chat.press("Escape");
  await expect(chat.button("greet.go")).toBeFocused();

  await chat.press("Control+k");
  await expect(page.getByRole("tab", { name: "Tasks" })).toBeFocused();
  await chat.press("ArrowRight");
  await expect(page.getByRole("tab", { name: "Timeline" })).toHaveAttribute("aria-selected", "true");
  await chat.press("Escape");
  await expect(chat.button("Explorer")).toBeFocused();

  await chat.press("Control+f");
  await page.keyboard.type("please");
  await expect(chat.tasks).toHaveCount(1);
  await chat.press("Escape");
  await tabTo(chat.button(/^Permission mode/));
  await chat.press("Enter");
  await expect(page.getByRole("menuitemradio").first()).toBeFocused();
  await chat.press("Enter");
  await expect(chat.button("Permission mode: Ask")).toBeFocused();

  await chat.press("Control+`");
  await expect(page.locator(".xterm textarea")).toBeFocused();
  await chat.press("Control+`");
  await expect(chat.message).toBeFocused();
});
