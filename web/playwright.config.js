import { defineConfig } from "@playwright/test";
import { lightBrowser } from "./tests/browsers.js";

if (!process.env.LAB_URL) throw new Error("These tests start real agents, so run them in the lab: make test PKG=./web");

const desktop = { viewport: { width: 1440, height: 900 } };
const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  // Only a failure waits this long. Other packages' tests keep the machine busy.
  timeout: 300_000,
  expect: { timeout: 90_000 },
  use: {
    actionTimeout: 90_000,
    locale: "en-US",
    reducedMotion: "reduce",
    screenshot: "only-on-failure",
    launchOptions: lightBrowser,
  },
  projects: [
    { name: "desktop", use: desktop, grepInvert: /@phone/ },
    { name: "phone", use: phone, grepInvert: /@desktop/ },
  ],
});
