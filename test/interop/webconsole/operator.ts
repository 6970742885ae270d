import { openPage } from "../peers/chromium.ts";

/** Opens a sign-in link, and gives the page with what an operator does on it. */
export async function signedInPage(browser, link, options) {
  const page = await openPage(browser, link, options);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  return Object.assign(page, {
    button,
    dialog: page.getByRole("dialog"),
    row: (text) => page.getByRole("row").filter({ hasText: text }),
    shows: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    visit: (path) => page.goto(`${link.split("#")[0]}#/${path}`),
    /** By the keyboard, since two clicks on one spot count as a double click. */
    push: (name, within) => button(name, within).press("Enter"),
    async enter(line) {
      await button("Interrupt").waitFor({ state: "detached" });
      await page.getByLabel("Command").fill(line);
      await page.getByLabel("Command").press("Enter");
    },
  });
}
