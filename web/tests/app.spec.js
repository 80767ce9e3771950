import { wholeBrowser } from "./browsers.js";
import { expect, test } from "./chat.js";

// The headless shell has no notifications, and finds no fault with any app.
test.use({ launchOptions: wholeBrowser });

test("a tab in the background shows a badge and sends notifications", async ({ chat, lab, page, context }) => {
  await context.grantPermissions(["notifications"]);
  const server = await chat.open(await lab.demo());
  await chat.choose("More", "Turn notifications on");
  await chat.button("More").click();
  await expect(page.getByRole("menuitem", { name: "Turn notifications off" })).toBeVisible();
  await chat.look("more-menu");
  await chat.press("Escape");
  const hide = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  const notifications = () =>
    page.evaluate(async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(({ title }) => title));
  const icon = page.locator("link[rel=icon]");
  await notifications();
  await hide(true);

  await server.send("approve");
  await expect(icon).toHaveAttribute("href", /f59e0b/);
  await expect.poll(notifications).toEqual(["The agent needs you"]);
  await chat.button("Allow").click();
  await expect(icon).toHaveAttribute("href", /22c55e/);
  await expect.poll(notifications).toEqual(["The task is done"]);
  await hide(false);
  await expect(icon).toHaveAttribute("href", "icon.svg");
  await server.send("slow");
  await expect(icon).toHaveAttribute("href", /3b82f6/);
});

test("the app can be installed, and keeps a chosen theme @desktop", async ({ chat, lab, page, context }) => {
  await chat.open(await lab.demo());
  const devtools = await context.newCDPSession(page);
  const { errors, manifest } = await devtools.send("Page.getAppManifest");
  expect(errors).toEqual([]);
  expect(manifest).toMatchObject({ name: "agentapi", startUrl: page.url(), display: "kStandalone" });
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  await chat.choose("More", "Dark");
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("background-color", "rgb(23, 24, 26)");
});
