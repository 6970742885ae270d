import { expect } from "chai";
import { makeCertificate } from "../../support/certificates.ts";
import { PASSWORD, startConsole } from "../../support/console.ts";
import { bodyXml, routesXml, routeXml } from "../../support/http.ts";
import { freePort } from "../../support/index.ts";
import { launchChromium } from "../peers/chromium.ts";
import { startNginx } from "../peers/nginx.ts";
import { signedInPage } from "./operator.ts";

const greeter = (word) => routesXml(routeXml("direct:greet", bodyXml(`${word} \${body}`), "greet"));
/** nginx cuts a reply after 60 s of silence, unless it is told otherwise. */
const SILENCE_SECONDS = 8;

describe("the console from elsewhere", () => {
  let browser;
  let certificate;
  let box;
  let page;
  const open = async () => {
    page = await signedInPage(browser, await box.exec("webconsole:login"), { ignoreHTTPSErrors: true });
  };
  const upload = async (name, text) => {
    await page.visit("bundles");
    await page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/xml", buffer: Buffer.from(text) });
  };

  before(async () => {
    certificate = makeCertificate();
    browser = await launchChromium();
  });
  after(() => browser.close());
  afterEach(async () => {
    expect(page.faults).to.eql([]);
    await page.context().close();
  });

  function worksAt(address) {
    it("signs in by its link and by a password, and takes an upload", async () => {
      await open();
      expect(page.url()).to.equal(`${address()}#/`);
      await page.push("Sign out");
      await page.getByLabel("Name").fill("ada");
      await page.getByLabel("Password").fill(PASSWORD);
      await page.keyboard.press("Enter");
      await page.shows("Busiest routes");
      await upload("greet.xml", greeter("Hello"));
      await page.shows("greet.xml is deployed.");
      expect((await box.request("direct:greet", { body: "Ada" })).body).to.equal("Hello Ada");
    });

    it("shows a trace, the shell's output and the log as they happen", async () => {
      await box.deploy("greet.xml", greeter("Good day"));
      await open();
      await page.visit("routes/greet.xml/greet/trace");
      await page.push("Start tracing");
      await page.shows("Listening");
      await box.request("direct:greet", { body: "Omar" });
      await page.shows("Omar", page.getByRole("list", { name: "Messages" }));

      await page.visit("shell");
      await page.enter("log:tail");
      for (const word of ["first", "second"]) {
        await box.exec(`log:log ${word}-line`);
        await page.shows(`${word}-line`);
      }
      await page.push("Interrupt");
      await page.enter("shell:whoami");
      await page.shows(/role.*admin/i);

      await page.visit("log");
      await box.exec("log:log third-line");
      await page.shows("third-line");
    });
  }

  describe("with a certificate of its own", () => {
    before(async () => {
      const settings = `certificate = ${certificate.certFile}\nprivateKey = ${certificate.keyFile}`;
      box = await startConsole({ settings, tls: { ca: certificate.cert } });
    });
    after(() => box.stop());
    worksAt(() => box.url);
  });

  describe("behind nginx, under a path", () => {
    let nginx;
    let publicUrl;
    before(async () => {
      const port = await freePort();
      publicUrl = `https://localhost:${port}/serai/`;
      box = await startConsole({ settings: `publicUrl = ${publicUrl}` });
      const location = `location /serai/ { proxy_pass ${box.url}; proxy_read_timeout ${SILENCE_SECONDS}s; }`;
      nginx = await startNginx(port, certificate, location);
    });
    after(() => Promise.all([nginx.stop(), box.stop()]));
    worksAt(() => publicUrl);

    it("keeps a stream that is silent for longer than the proxy waits", async () => {
      await open();
      await page.visit("shell");
      await page.enter(`sleep ${SILENCE_SECONDS + 1}s; echo awake`);
      await page.button("Interrupt").waitFor();
      await page.button("Interrupt").waitFor({ state: "detached" });
      expect(await page.locator(".turn > :not(p)").allInnerTexts()).to.eql(["awake\n"]);
    });

    it("names the proxy when that refuses an upload", async () => {
      await open();
      await upload("large.xml", greeter("x".repeat(1 << 20)));
      await page.shows("large.xml is too large to upload");
      await page.shows("client_max_body_size");
    });

    it("keeps the last figures while the proxy finds no console", async () => {
      await box.deploy("greet.xml", greeter("Hi"));
      await open();
      await page.visit("routes");
      await page.row("direct:greet").waitFor();
      await box.exec("feature:stop webconsole");
      try {
        await page.shows("these figures are old");
        expect(await page.locator("main").innerText())
          .to.include("direct:greet")
          .and.not.include("<html>");
      } finally {
        await box.exec("feature:start webconsole");
      }
      await page.button("Sign in").waitFor();
    });
  });
});
