import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { startConsole } from "../../support/console.ts";
import { routesXml, routeXml, toXml } from "../../support/http.ts";
import { rejection, until, writeFiles } from "../../support/index.ts";
import { startActiveMq } from "../peers/activemq.ts";
import { launchChromium } from "../peers/chromium.ts";
import { deployMysqlDriver, startMariaDb } from "../peers/mariadb.ts";
import { startMosquitto } from "../peers/mosquitto.ts";
import { startOpenSsh } from "../peers/openssh.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";
import { signedInPage } from "./operator.ts";

const AS_TEXT = '<convertBodyTo type="String"/>';

describe("the console on sources in outside systems", () => {
  let box;
  let browser;
  let page;
  const bodies = (name) => box.mock(name).received.map(({ body }) => body);
  const becomes = (state) => page.locator("h1 .state").filter({ hasText: state }).waitFor();

  before(async () => {
    [box, browser] = await Promise.all([startConsole(), launchChromium()]);
    page = await signedInPage(browser, await box.exec("webconsole:login"));
  });
  afterEach(() => expect(page.faults).to.eql([]));
  after(() => Promise.all([browser.close(), box.stop()]));

  /** `uri(place)` reads a folder, a table or a queue, and `put(place, text)` adds to it. */
  function obeysTheRoutePage(name, { uri, put, steps = AS_TEXT }) {
    it("suspends, resumes, stops and starts it, and takes each message once", async () => {
      const places = ["orders", "witness"];
      const routes = places.map((place) => routeXml(uri(place), steps + toXml(`mock:${name}-${place}`), place));
      await box.deploy(`${name}.xml`, routesXml(...routes));
      const arrives = (place, text) => until(() => bodies(`${name}-${place}`).includes(text), `${text} in ${place}`);
      await page.visit(`routes/${name}.xml/orders`);
      await page.shows(`${name}.xml`);
      await becomes("Started");
      await put("orders", "first");
      await arrives("orders", "first");

      for (const [halt, state, restart] of [
        ["Suspend", "Suspended", "Resume"],
        ["Stop", "Stopped", "Start"],
      ]) {
        await page.push(halt);
        await becomes(state);
        await put("orders", state);
        // A source that still ran would have taken it in the time that its twin takes two.
        for (const text of [`${state}1`, `${state}2`]) {
          await put("witness", text);
          await arrives("witness", text);
        }
        expect(bodies(`${name}-orders`)).not.to.include(state);
        await page.push(restart);
        await becomes("Started");
        await arrives("orders", state);
      }
      await put("orders", "last");
      await arrives("orders", "last");
      expect(bodies(`${name}-orders`)).to.eql(["first", "Suspended", "Stopped", "last"]);
      await page.shows(/^Completed4$/, page.locator(".figures"));
    });
  }

  function showsAnOutage(name, { peer, uri, put, steps = AS_TEXT }) {
    it("shows its outage, stops it meanwhile, and starts it before the server is back", async () => {
      await box.deploy(`${name}.xml`, routesXml(routeXml(uri("orders"), steps + toXml(`mock:${name}-back`), "orders")));
      await page.visit(`routes/${name}.xml/orders`);
      await becomes("Started");
      await peer().stop();
      try {
        await becomes("Paused");
        await page.shows(`127.0.0.1:${peer().port}`, page.locator("main .alert.warn"));
        await page.push("Stop");
        await becomes("Stopped");
        await page.locator("main .alert.warn").waitFor({ state: "detached" });
        await page.push("Start");
        await becomes("Paused");
      } finally {
        await peer().start();
      }
      await put("orders", "back");
      await until(() => bodies(`${name}-back`).includes("back"), "the source to come back", 60_000);
      await becomes("Started");
      await page.locator("main .alert.warn").waitFor({ state: "detached" });
    });
  }

  describe("SFTP on OpenSSH", () => {
    let server;
    before(async () => {
      server = await startOpenSsh();
      writeFiles(server.root, { "orders/.keep": "", "witness/.keep": "" });
    });
    after(() => box.undeploy("sftp.xml").finally(server.stop));
    const source = {
      peer: () => server,
      uri: (place) => `${server.url}/${place}?${server.login}&initialDelay=0&delay=50&delete=true&readLock=none`,
      put(place, text) {
        writeFiles(server.root, { [text]: text });
        renameSync(join(server.root, text), join(server.root, place, text));
      },
    };
    obeysTheRoutePage("sftp", source);
    showsAnOutage("sftp", source);
  });

  describe("SQL on MariaDB", () => {
    let server;
    before(async () => {
      server = await startMariaDb();
      for (const table of ["orders", "witness"])
        await server.query(`create table ${table} (name varchar(20) primary key)`);
    });
    after(() => box.undeploy("sql.xml").finally(server.stop));
    const source = {
      peer: () => server,
      uri: (place) =>
        `sql:select name from ${place}?initialDelay=0&delay=50&onConsume=delete from ${place} where name = :#name`,
      steps: "<setBody><simple>${body[name]}</simple></setBody>",
      put: (place, text) => server.query(`insert into ${place} values (?)`, [text]),
    };

    it("says that a data source lacks its driver, queries it once that is there, and never shows its password", async () => {
      await box.exec(`config:set datasource-db url ${server.url}`);
      await rejection(box.deploy("sql.xml", routesXml(routeXml(source.uri("orders"), toXml("mock:early"), "orders"))));
      await page.visit("");
      await page.shows("install npm:mysql2", page.getByRole("region", { name: "Needs attention" }));
      deployMysqlDriver(box.home);
      await box.container.deploy.sync();
      await page.shows("All is well.");

      const pages = {
        "configuration/datasource-db": "maxConnections",
        services: "javax.sql.DataSource",
        map: "orders",
        releases: "datasource-db",
        log: "datasource-db",
      };
      for (const [path, text] of Object.entries(pages)) {
        await page.visit(path);
        await page.shows(text, page.locator("main"));
        const typed = await page.locator("input").evaluateAll((fields) => fields.map(({ value }) => value));
        expect(`${await page.content()} ${typed}`, path).not.to.include(server.password);
      }
      await page.visit("shell");
      await page.enter('jdbc:query db "select version() as version, 9007199254740993 as exact"');
      await page.shows(/MariaDB.*9007199254740993/);
    });
    obeysTheRoutePage("sql", source);
    showsAnOutage("sql", source);
  });

  describe("MQTT on Mosquitto", () => {
    let server;
    before(async () => {
      server = await startMosquitto();
    });
    after(() => box.undeploy("mqtt.xml").finally(server.stop));
    const source = {
      peer: () => server,
      uri: (place) => `paho:${place}?brokerUrl=tcp://127.0.0.1:${server.port}`,
      put: (place, text) => server.publish(place, text),
    };
    obeysTheRoutePage("mqtt", source);
    showsAnOutage("mqtt", source);
  });

  for (const [name, start, end] of [
    ["ActiveMQ", startActiveMq, (server) => server.kill()],
    ["RabbitMQ", startRabbitMq, (server) => server.end()],
  ]) {
    describe(`a queue on ${name}`, () => {
      let server;
      const uri = (place) => `jms:${place}?brokerURL=${server.url}`;
      before(async () => {
        server = await start();
        const senders = ["orders", "witness"].map((place) =>
          routeXml(`direct:${place}`, toXml(`${uri(place)}&exchangePattern=InOnly`)),
        );
        await box.deploy("senders.xml", routesXml(...senders));
      });
      after(async () => {
        await box.undeploy("senders.xml");
        await box.undeploy(`${name}.xml`).finally(() => end(server));
      });
      const put = (place, body) => box.request(`direct:${place}`, { body });
      obeysTheRoutePage(name, { uri, put });

      it("shows on the route's page that the broker is gone", async () => {
        await end(server);
        await becomes("Paused");
        await page.shows(`The broker at ${server.url}`, page.locator("main .alert.warn"));
      });
    });
  }
});
