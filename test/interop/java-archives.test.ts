// Archives that the JDK's own tools and Karaf have made.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { useContainers } from "../core/support.ts";
import { temporaryFolder, until, writeFiles } from "../support/index.ts";
import { blueprint, context, jarOf } from "../support/java-archives.ts";
import { route } from "../support/route-xml.ts";
import { serai } from "../support/serai.ts";
import { startKaraf, unpackKaraf } from "./peers/karaf.ts";

describe("a JAR of the JDK's making", () => {
  it("is refused with its classes, which serai migrate gives skeletons with their types", async () => {
    const name = `com.acme.${"long.".repeat(15)}orders`;
    const cwd = temporaryFolder({
      "manifest.txt": `Bundle-SymbolicName: ${name}\nBundle-Version: 1.0.0\n`,
      "jar/OSGI-INF/blueprint/a.xml": blueprint(
        `<bean id="p" class="com.acme.Prices"><argument value="1"/></bean>${context(route("direct:in", '<bean ref="p" method="quote"/>'))}`,
      ),
      "Prices.java": `package com.acme;
        abstract class Base { public void setRate(double rate) {} }
        public class Prices extends Base {
          static final long WIDE = 1L << 40;
          public Prices(int floor) {}
          public java.util.List<String> quote(String sku, byte[] picture, long[] counts) { Runnable r = () -> {}; return null; }
          private void hidden() {}
        }`,
    });
    execFileSync("javac", ["-J-XX:TieredStopAtLevel=1", "-d", "jar", "Prices.java"], { cwd });
    execFileSync("jar", ["cfm", "orders.jar", "manifest.txt", "-C", "jar", "."], { cwd });
    expect((await serai(["check", "orders.jar"], { cwd })).stdout).to.contain(
      "com.acme.Prices, named at OSGI-INF/blueprint/a.xml:3",
    );
    expect((await serai(["migrate", "orders.jar"], { cwd })).stdout).to.contain("1 class to write, 0 errors");
    expect(readFileSync(join(cwd, "orders-serai/deploy", name, "com/acme/Prices.ts"), "utf8"))
      .to.contain("rate?: number;")
      .and.contain("constructor(arg0: number)")
      .and.contain("quote(arg0: string, arg1: Buffer, arg2: number[]): unknown[]")
      .and.not.contain("hidden");
  });
});

describe("what Karaf leaves", () => {
  const { start } = useContainers();
  const ask = async (box) => (await box.request("direct:in", { body: "" })).body;
  let karafHome;
  before(async () => {
    const answer = route("direct:in", "<setBody><constant>{{word}}</constant></setBody>");
    const xml = blueprint(`<cm:property-placeholder persistent-id="com.acme.shop"/>${context(answer)}`);
    const files = { "OSGI-INF/blueprint/a.xml": xml };
    karafHome = writeFiles(await unpackKaraf(), {
      "system/com/acme/orders/1.0/orders-1.0.jar": await jarOf("orders", "1.0", files, { "Bundle-ManifestVersion": 2 }),
      "system/com/acme/shop/1.0/shop-1.0-features.xml": `<features name="shop" xmlns="http://karaf.apache.org/xmlns/features/v1.3.0">
        <feature name="shop" version="1.0"><config name="com.acme.shop">word = hello</config>
        <bundle>mvn:com.acme/orders/1.0</bundle></feature></features>`,
    });
    const karaf = await startKaraf(karafHome);
    try {
      await karaf.exec("feature:repo-add mvn:com.acme/shop/1.0/xml/features; kar:create shop; feature:install shop");
      await until(() => existsSync(join(karafHome, "etc/com.acme.shop.cfg")));
    } finally {
      await karaf.stop();
    }
  });

  it("is a KAR that runs here", async () => {
    const box = await start();
    await box.exec(`kar:install ${karafHome}/data/kar/shop.kar`);
    // Its manifest says that nothing is installed unasked.
    await box.exec("feature:install shop");
    expect(await ask(box)).to.equal("hello");
  });

  it("is a home that serai migrate takes the user's bundle from, and none of Karaf's", async () => {
    const home = join(temporaryFolder(), "home");
    const { stdout } = await serai(["migrate", karafHome, "--into", home]);
    expect(stdout).to.contain("1 bundle from a Karaf home. Left: 0 classes to write, 0 errors, 4 notes.");
    expect(await ask(await start({ home }))).to.equal("hello");
  });
});
