import { existsSync } from "node:fs";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { createContainer } from "../../dist/index.js";
import { rejection, temporaryFolder } from "../support/index.ts";
import { bareHome, serai } from "../support/serai.ts";

const reader = 'export function start(ctx) { ctx.services.register("example.Settings", ctx.config.get("shop")); }';

describe("the test kit", () => {
  it("rejects with the diagnosis, and removes its home", async () => {
    const box = await startContainer({ features: [] });
    const broken = await rejection(box.deploy("broken.ts", "\nexport const = 1;"));
    expect(broken.message).to.include("broken.ts:2");
    expect(broken.at.line).to.equal(2);
    expect(
      (
        await rejection(
          box.deploy("waits.ts", 'export const needs = { a: "example.Absent" }; export function start() {}'),
        )
      ).message,
    ).to.include("example.Absent");
    expect((await rejection(box.request("direct:in"))).message).to.include("camel-core");
    await box.undeploy("waits.ts");
    expect(await box.exec("list")).not.to.include("waits");
    await box.stop();
    expect(existsSync(box.home)).to.equal(false);
  });

  it("awaits an artifact's slow start, and gives its diagnosis for a request while it waits", async () => {
    const folder = temporaryFolder({
      "slow.ts": "export const start = () => new Promise((resolve) => setTimeout(resolve, 1500));",
      "needy.ts":
        'import { from } from "caravanserai/routes"; export const needs = { a: "example.Absent" }; export const routes = [from("direct:in").setBody("here")];',
    });
    const box = await startContainer({ artifacts: [`${folder}/slow.ts`, `${folder}/needy.ts`] });
    try {
      expect(await box.exec("bundle:status slow")).to.equal("Active");
      expect((await rejection(box.request("direct:in"))).message).to.include("example.Absent");
      await box.deploy("giver.ts", 'export function start(ctx) { ctx.services.register("example.Absent", {}); }');
      expect((await box.request("direct:in")).body).to.equal("here");
    } finally {
      await box.stop();
    }
  });

  it("rejects at stop when a bundle leaked", async () => {
    const box = await startContainer({ features: [] });
    await box.deploy("leaky.ts", "export function start() { setInterval(() => {}, 1000); }");
    expect((await rejection(box.stop())).message).to.include("leaky");
  });

  it("loads a copy of a home with overridden configuration, and not its boot features", async () => {
    const original = temporaryFolder({
      "deploy/reader.ts": reader,
      "etc/shop.cfg": "a = 1\nb = 2",
      "etc/features.cfg": "featuresBoot = no-such-feature",
    });
    const box = await startContainer({ copyOf: original, features: [], config: { shop: { b: "3" } } });
    expect(box.container.services.get("example.Settings")).to.deep.equal({ a: "1", b: "3" });
    await box.stop();
    expect(existsSync(`${original}/data`)).to.equal(false);
  });

  it("runs twice in a given home", async () => {
    const home = temporaryFolder();
    const first = await startContainer({ home, features: [], etc: { "shop.cfg": "a = 1" } });
    await first.deploy("reader.ts", reader);
    expect((await rejection(startContainer({ home }))).code).to.equal("HOME_IN_USE");
    await first.stop();
    const second = await startContainer({ home });
    expect(second.container.services.get("example.Settings")).to.deep.equal({ a: "1" });
    await second.stop();
  });
});

describe("createContainer", () => {
  it("embeds a container that the client reaches", async () => {
    const home = bareHome({ "deploy/reader.ts": reader });
    const container = await createContainer({ home });
    expect(await serai(["client", "--home", home, "bundle:status reader"])).to.include({ code: 0, stdout: "Active\n" });
    await container.stop();
    expect((await serai(["status", "--home", home])).code).to.equal(1);
  });
});
