import { expect } from "chai";
import { rejection } from "../support/index.ts";
import { useRegistry } from "../support/registry.ts";
import { route, routesXml, to } from "../support/route-xml.ts";
import { bareHome, serai } from "../support/serai.ts";
import { library, useContainers } from "../core/support.ts";

/** It needs the driver, and never connects. */
const MAIL = routesXml(route("imap://a@127.0.0.1:1?password=made-up", to("log:mail"), 'autoStartup="false"'));

describe("a driver", () => {
  const registry = useRegistry();
  const { start } = useContainers();

  it("is asked for again after a fetch that failed, may outlast startTimeout, and goes with its route", async () => {
    const box = await start();
    expect((await rejection(box.deploy("mail.xml", MAIL))).message).to.contain("npm could not fetch imapflow");
    registry.publish("imapflow", "2.10.9");
    registry.delayMs = 3200;
    await box.exec("config:property-set -p serai startTimeout 3s");
    await box.exec("bundle:restart mail.xml");
    registry.delayMs = 0;
    expect([box.bundle("mail.xml").state, box.bundle("imapflow").version]).to.deep.equal(["Active", "2.10.9"]);
    await box.undeploy("mail.xml");
    expect(box.bundle("imapflow")).to.equal(undefined);
  });

  it("is not fetched by serai check, nor where the user has supplied it", async () => {
    const { requests } = registry;
    expect((await serai(["check", bareHome({ "deploy/mail.xml": MAIL })])).code).to.equal(0);
    const box = await start();
    await box.deploy("imapflow", library("imapflow", "2.10.3"));
    await box.deploy("mail.xml", MAIL);
    expect(registry.requests).to.equal(requests);
  });

  it("is kept by serai build, for a boot without the registry", async () => {
    registry.publish("imapflow", "2.10.9");
    const home = bareHome({ "deploy/mail.xml": MAIL });
    expect((await serai(["build", "--home", home])).stderr).to.equal("");
    const { requests } = registry;
    const box = await start({ home });
    expect([box.bundle("mail.xml").state, box.bundle("imapflow").version]).to.deep.equal(["Active", "2.10.9"]);
    expect(registry.requests).to.equal(requests);
  });
});
