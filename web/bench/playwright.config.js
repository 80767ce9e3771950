import base from "../playwright.config.js";
import { wholeBrowser } from "../tests/browsers.js";

export default {
  ...base,
  testDir: ".",
  outputDir: "../test-results",
  workers: 1,
  use: { ...base.use, launchOptions: wholeBrowser },
  projects: base.projects.slice(0, 1),
};
