import { launch } from "puppeteer-core";

/**
 * Debian's Firefox, driven by WebDriver BiDi. Playwright needs a later or a patched build, so this is Puppeteer's
 * browser. It looks up no names, and so reaches 127.0.0.1 and nothing else.
 */
export function launchFirefox() {
  return launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr",
    defaultViewport: { width: 1280, height: 800 },
    timeout: 90_000,
    extraPrefsFirefox: { "network.dns.disabled": true },
  });
}
