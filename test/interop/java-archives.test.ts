// Archives that the JDK's own tools have made.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { temporaryFolder } from "../support/index.ts";
import { blueprint, context } from "../support/java-archives.ts";
import { route } from "../support/route-xml.ts";
import { serai } from "../support/serai.ts";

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
