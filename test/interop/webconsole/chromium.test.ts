import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { PASSWORD, startConsole } from "../../support/console.ts";
import { bodyXml, headerXml, routesXml, routeXml, toXml } from "../../support/http.ts";
import { rejection, until } from "../../support/index.ts";
import { launchChromium, openPage } from "../peers/chromium.ts";

const MARKUP = '<img src=x onerror="window.injected=1"><u>bold</u>';
const greeter = (word) =>
  routesXml(
    routeXml("direct:greet", headerXml("seen", "yes") + bodyXml(`${word} \${body}`) + toXml("mock:greeted"), "greet"),
  );
const payments = (steps) => routesXml(routeXml("jms:queue:payments", steps, "pay"));
const DECLINE = '<throwException exceptionType="java.lang.IllegalStateException" message="Declined: ${body}"/>';

describe("the console in Chromium", () => {
  let box;
  let browser;
  let page;
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const shows = (text, within = page) => within.getByText(text).first().waitFor();
  const visit = (path) => page.goto(`${box.url}#/${path}`);
  const confirm = async (name, fields = {}, within = page) => {
    await button(`${name}…`, within).click();
    for (const [label, value] of Object.entries(fields))
      await page.getByRole("dialog").getByLabel(label, { exact: true }).fill(value);
    await button(name, page.getByRole("dialog")).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
  };
  const upload = async (name, text) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Upload to deploy…").press("Enter")]);
    await chooser.setFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(text) });
  };
  const signIn = async (name, password = PASSWORD) => {
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
  };
  const openAs = async (role) => {
    page = await openPage(browser, await box.exec(`webconsole:login --role ${role}`));
    await shows("Busiest routes");
  };

  before(async () => {
    [box, browser] = await Promise.all([startConsole({ settings: "maxUploadSize = 64kb" }), launchChromium()]);
  });
  after(() => Promise.all([browser.close(), box.stop()]));
  afterEach(async () => {
    expect(page.faults).to.eql([]);
    await page.context().close();
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
    for (const { name } of JSON.parse(await box.exec("activemq:queues --json")))
      await box.exec(`activemq:delete -f '${name}'`);
  });

  it("takes a scroll that arrives after its page was left", async () => {
    await openAs("admin");
    for (const name of ["Log", "Shell"]) {
      await page.getByRole("link", { name, exact: true }).click();
      const pane = await page.getByRole("log").elementHandle();
      await page.getByRole("link", { name: "Overview", exact: true }).click();
      await shows("Busiest routes");
      await pane.evaluate((element) => element.dispatchEvent(new Event("scroll")));
    }
    expect(page.faults).to.eql([]);
  });

  it("signs in with an account, stays so over a reload, and signs out", async () => {
    page = await openPage(browser, `${box.url}#/queues`);
    await signIn("ada", "wrong");
    await shows("The name or the password is wrong.");
    await signIn("ada");
    await shows("No queues yet");
    await page.reload();
    await button("Sign out").click();
    await button("Sign in").waitFor();
    expect(await box.exec("webconsole:sessions")).to.not.include("ada");
  });

  it("signs in by a link, once, and returns to the form when the session is ended", async () => {
    const link = await box.exec("webconsole:login");
    page = await openPage(browser, link);
    await shows("All is well.");
    expect(page.url()).to.equal(`${box.url}#/`);
    await box.exec("webconsole:logout");
    await button("Sign in").waitFor();
    await page.goto(link);
    await shows("This link has been used");
  });

  it("deploys a route, says why a broken revision is refused, and rolls back", async () => {
    await openAs("admin");
    await visit("bundles");
    const greeting = async () => (await box.request("direct:greet", { body: "Ada" })).body;
    await upload("huge.tgz", "x".repeat(2 << 20));
    await shows("huge.tgz is too large to upload, at 2 MB.");
    await page.locator("button[aria-busy=true]").waitFor({ state: "detached" });
    await upload("greet.xml", greeter("Héllo"));
    await shows("greet.xml is deployed.");
    expect(await greeting()).to.equal("Héllo Ada");
    await upload("greet.xml", greeter("Bye"));
    await until(async () => (await greeting()) === "Bye Ada");
    await page.locator("button[aria-busy=true]").waitFor({ state: "detached" });
    await upload("greet.xml", greeter("Bye").replaceAll("setBody", "setBodi"));
    await shows('Did you mean "setBody"?');
    await page.getByRole("link", { name: "greet.xml" }).click();
    await shows("An update is refused");
    await page.getByRole("region", { name: "Wiring" }).locator(`a[aria-label^="camel-core"]`).waitFor();
    await confirm("Roll back");
    expect(await greeting()).to.equal("Héllo Ada");
  });

  it("sends a test message and shows what each step changed", async () => {
    await box.deploy("greet.xml", greeter("Hello"));
    await openAs("admin");
    await page.getByRole("link", { name: "greet", exact: true }).click();
    await page.getByLabel("Body").fill("Ada");
    await page.getByLabel("Headers").fill("lang: en");
    await button("Send and trace").click();
    await page.getByRole("list", { name: "Steps" }).getByRole("button", { name: "setHeader" }).click();
    await shows("yes", page.locator("ins"));
    await page.keyboard.press("ArrowDown");
    await page.locator(".step.current[data-step=setBody1]").waitFor();
    expect([await page.locator("del").allTextContents(), await page.locator("ins").allTextContents()]).to.eql([
      ["Ada"],
      ["Hello Ada"],
    ]);
    expect(box.mock("greeted").received[0].headers).to.include({ lang: "en" });
  });

  it("counts and traces messages as they pass, without a reload", async () => {
    await box.deploy("greet.xml", greeter("Hello"));
    await openAs("operator");
    await page.getByRole("link", { name: "greet", exact: true }).click();
    await page.getByRole("link", { name: "Trace" }).click();
    await button("Start tracing").click();
    await shows("Listening");
    for (const body of ["Ada", "Omar"]) await box.request("direct:greet", { body });
    await page.getByRole("list", { name: "Messages" }).getByRole("button", { name: "Omar" }).click();
    await page.getByRole("list", { name: "Steps" }).getByRole("button", { name: "mock:greeted" }).click();
    await shows("Hello Omar");
    await shows(/^2$/, page.locator("[data-step=to1] .total"));
  });

  it("lists parked work of any kind, and replays it", async () => {
    const item = { id: "7", name: "order-7", origin: "a table", cause: "No such customer", parkedAt: Date.now() };
    await box.deploy(
      "rows.ts",
      `let items = [${JSON.stringify(item)}];
      export const start = (ctx) => { ctx.services.register("serai.ParkedSource", { kind: "row", list: () => items, replay() { items = []; } }); };`,
    );
    await openAs("operator");
    await visit("parked");
    await page.getByText("No such customer").click();
    await button("Replay").click();
    await shows("order-7 is tried again.");
    expect(await box.exec("parked:list --kind row")).to.contain("Nothing parked matches.");
  });

  it("shows a dead letter with its cause, and retries it", async () => {
    await box.deploy("pay.xml", payments(DECLINE));
    await openAs("operator");
    await visit("queues");
    await confirm("Send", { Destination: "payments", Body: "card 7" });
    await visit("");
    await page.getByRole("region", { name: "Needs attention" }).getByRole("link", { name: "ActiveMQ.DLQ" }).click();
    await page.getByText("Declined: card 7").first().click();
    await box.deploy("pay.xml", payments(toXml("mock:paid")));
    await button("Replay").click();
    await shows("Nothing is parked");
    expect((await until(() => box.mock("paid").received[0])).body).to.equal("card 7");
  });

  it("pages through a queue, moves what matches and purges the rest", async () => {
    await box.exec("activemq:send -n 30 stock plain; activemq:send -p region=EU stock special");
    await openAs("operator");
    await visit("queues/queue/stock");
    await button("Next").click();
    await shows("26–31 of 31");
    await page.getByLabel("Selector").fill("region = 'EU'");
    await button("Browse").click();
    await confirm("Move matching", { To: "europe" });
    await shows("No message matches");
    await page.getByLabel("Selector").fill("");
    await button("Browse").click();
    await confirm("Purge all");
    await shows("The queue is empty");
    expect(await box.exec("activemq:count stock; activemq:count europe")).to.equal("0\n1");
  });

  it("shows a topic's times, sends to it, and deletes a scheduled message", async () => {
    await box.deploy("news.xml", routesXml(routeXml("jms:topic:news", toXml("mock:news"))));
    await box.exec("activemq:send --delay 1h later x");
    await openAs("operator");
    await visit("queues/topics");
    const row = page.getByRole("row", { name: /^news / });
    await confirm("Send", { Body: "extra" }, row);
    expect((await until(() => box.mock("news").received[0])).body).to.equal("extra");
    await row
      .getByText(/\d\d:\d\d:\d\d/)
      .nth(1)
      .waitFor();
    await visit("queues/scheduled");
    await confirm("Delete");
    await shows("None at present");
  });

  it("fits a wide route into view, and draws the service that a bundle waits for", async () => {
    const branches = ["a", "b", "c"]
      .map((name) => `<when><simple>\${body} == '${name}'</simple>${toXml(`mock:${name}`)}</when>`)
      .join("");
    await box.deploy(
      "wide.xml",
      routesXml(routeXml("direct:wide", `<choice>${branches}<otherwise>${DECLINE}</otherwise></choice>`, "wide")),
    );
    await rejection(
      box.deploy("needy.ts", 'export const needs = { ledger: "acme.Ledger" }; export function start() {}'),
    );
    await openAs("viewer");
    await page.getByRole("link", { name: "wide", exact: true }).click();
    await until(() =>
      page
        .getByRole("group", { name: "Diagram" })
        .evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth + 1),
    );
    await visit("bundles/wiring");
    await page.getByLabel("acme.Ledger, missing").waitFor();
  });

  it("offers a viewer no change, and refuses one that is forced", async () => {
    await box.deploy("greet.xml", greeter("Hello"));
    await box.exec("activemq:send stock private");
    page = await openPage(browser, box.url);
    await signIn("vera");
    await shows("Busiest routes");
    const [{ context }] = JSON.parse(await box.exec("camel:route-list --json"));
    const changes = {
      [`routes/${context}/greet`]: ["Stop", "Suspend", "Reset counts", "Send and trace"],
      [`routes/${context}/greet/trace`]: ["Start tracing"],
      [`bundles/${await box.exec("bundle:id greet.xml")}`]: ["Remove…", "Restart", "Stop…"],
      bundles: ["Upload to deploy…"],
      features: ["Install…", "Uninstall…"],
      "configuration/webconsole": ["Delete…", "Save…"],
      log: ["Set a level…"],
      queues: ["Create…", "Send…"],
      "queues/queue/stock": ["Delete queue…", "Pause", "Send…"],
    };
    for (const [path, names] of Object.entries(changes)) {
      await visit(path);
      for (const name of names) expect(await button(name).first().isDisabled(), `${path}: ${name}`).to.equal(true);
    }
    await shows("Messages are hidden");
    await button("Pause").evaluate((element) => Object.assign(element, { disabled: false }).click());
    await shows("activemq:pause needs the role operator");
    await visit("shell");
    await page.getByLabel("Command").fill("activemq:purge stock");
    await page.keyboard.press("Enter");
    await shows("activemq:purge needs the role operator");
    expect(JSON.parse(await box.exec("activemq:queues --json stock"))[0]).to.include({ depth: 1, state: "active" });
  });

  it("shows markup in bodies, names, causes and log lines as text", async () => {
    await box.deploy("pay.xml", payments(DECLINE));
    await box.exec(`activemq:send -p 'note=${MARKUP}' payments '${MARKUP}'; activemq:send '<u name' x`);
    await openAs("admin");
    const staysText = async (text = MARKUP) => {
      await shows(text);
      expect(await page.evaluate(() => [window.injected, document.querySelectorAll("main img, main u").length])).to.eql(
        [undefined, 0],
      );
    };
    await staysText("<u name");
    await visit("parked");
    await page.locator("summary").first().click();
    await page.locator("pre").first().waitFor();
    await staysText();
    await visit("log");
    await page.getByRole("log").waitFor();
    await staysText();
    await visit("shell");
    await page.getByLabel("Command").fill("activemq:browse ActiveMQ.DLQ");
    await page.keyboard.press("Enter");
    await staysText();
  });

  it("edits a configuration through its form, and installs a feature", async () => {
    await box.deploy(
      "shop.ts",
      `import { configuration, integer, text } from "caravanserai";
      const options = { limit: integer({ doc: "Orders a day.", default: 5 }), password: text({ doc: "The secret.", secret: true }) };
      export function start(ctx) { ctx.config.get(configuration({ pid: "shop", summary: "The shop.", options })); }`,
    );
    await box.exec("config:set shop password hunter22");
    await openAs("admin");
    await visit("configuration/shop");
    await shows("Orders a day.");
    await page.getByLabel("limit").fill("many");
    await button("Save").click();
    await shows("must be a whole number");
    await page.getByLabel("limit").fill("9");
    await button("Save").click();
    await shows("Saved etc/shop.cfg.");
    expect(readFileSync(join(box.home, "etc/shop.cfg"), "utf8")).to.equal("password = hunter22\nlimit = 9\n");
    await visit("features");
    await confirm("Install", {}, page.getByRole("row", { name: /^camel-csv / }));
    expect(await box.exec("feature:status camel-csv")).to.equal("Started");
  });

  it("is run from the keyboard: shortcuts, the log's filter, and the shell's completion and Ctrl-C", async () => {
    await openAs("admin");
    await page.keyboard.type("gl");
    await page.getByRole("log").waitFor();
    await page.keyboard.type("/needle");
    await shows("No entry matches");
    await box.exec("log:log -l warn a Needle here");
    await shows(/^a Needle here$/);
    await page.locator("main").focus();
    await page.keyboard.type("gs");
    await page.locator("input[aria-label=Command]:focus").waitFor();
    await page.keyboard.type("log:tai");
    await page.keyboard.press("Tab");
    await until(async () => (await page.getByLabel("Command").inputValue()) === "log:tail ");
    await page.keyboard.press("Enter");
    await shows("a Needle here");
    await page.keyboard.press("Control+c");
    await button("Interrupt").waitFor({ state: "detached" });
  });

  it("shows the pages that a bundle adds, until it goes", async () => {
    await openAs("viewer");
    await box.deploy(
      "pages.ts",
      `export function start(ctx) {
      ctx.services.register("serai.ConsolePage", { id: "paths", title: "Paths", command: ["http:list"] });
      const script = 'export default async (element, { invoke }) => { element.textContent = "Role " + (await invoke(["shell:whoami"])).role; }';
      ctx.services.register("serai.ConsolePage", { id: "own", title: "Drawn", script });
    }`,
    );
    await page.getByRole("link", { name: "Paths" }).click();
    await shows("/api/{name}");
    await page.getByRole("link", { name: "Drawn" }).click();
    await shows("Role viewer");
    await box.undeploy("pages.ts");
    await shows("There is no such page");
  });
});
