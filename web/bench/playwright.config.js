import base from "../playwright.config.js";

export default { ...base, testDir: ".", outputDir: "../test-results", workers: 1, projects: base.projects.slice(0, 1) };
