import { execSync } from "node:child_process";

function firstOf(...names) {
  const found = execSync(names.map((name) => `command -v ${name}`).join(" || "));
  return { args: ["--disable-gpu"], executablePath: found.toString().trim() };
}

export const wholeBrowser = firstOf("chromium", "chromium-browser");

/** The shell draws pages alike, and saves the seconds that a window of the whole browser costs each test. */
export const lightBrowser = firstOf("chromium-headless-shell", "chromium", "chromium-browser");
