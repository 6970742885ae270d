import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launchChromium() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("Put chromium on PATH, or name it in CHROMIUM.");
  return chromium.launch({ executablePath, args: QUIET });
}

/**
 * A page in a profile of its own. `faults` gathers its uncaught errors and what the content security policy blocked.
 */
export async function openPage(browser, url, options = {}) {
  const page = await (await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options })).newPage();
  page.setDefaultTimeout(30_000);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) page.faults.push(message.text());
  });
  await page.goto(url);
  return page;
}
