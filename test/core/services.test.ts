import { expect } from "chai";
import fc from "fast-check";
import { escapeFilter } from "../../core/internal/index.ts";
import { parseFilter } from "../../core/services/filter.ts";
import { rejection, until } from "../support/index.ts";
import { noting, useContainers } from "./support.ts";

describe("services", () => {
  const { start, notes } = useContainers();

  it("waits for a filtered service with no deadline, says which, and follows it as it comes and goes", async () => {
    const box = await start({ etc: { "serai.cfg": "startTimeout = 2s" } });
    await rejection(
      box.deploy(
        "user.ts",
        `export const needs = { greeter: { service: "Greeter", filter: "(lang=en)" } }; ${noting("user", "note(services.greeter.word);")}`,
      ),
    );
    box.container.services.register("Greeter", { word: "hallo" }, { lang: "de" });
    expect(await box.exec("bundle:diag user"))
      .to.include("Waiting")
      .and.include("Greeter (lang=en)");
    const english = box.container.services.register("Greeter", { word: "hello" }, { LANG: "en" });
    await until(() => box.bundle("user").state === "Active");
    english.setProperties({ lang: "fr" });
    await until(() => box.bundle("user").state === "Waiting");
    expect(notes).to.deep.equal(["start user", "hello", "stop user"]);
  });

  it("ranks by whole service.ranking, then by age", async () => {
    const { services } = (await start()).container;
    for (const [label, ranking] of [
      ["first", 0],
      ["text", "10"],
      ["high", 5],
      ["low", -1],
    ])
      services.register("S", { label }, { "service.ranking": ranking });
    expect(services.references("S").map(({ service }) => service.label)).to.deep.equal([
      "high",
      "first",
      "text",
      "low",
    ]);
    expect(() => services.register("S", {}, { a: 1, A: 2 })).to.throw("letter case");
  });

  it("keeps a list of many current, and restarts for a single optional service", async () => {
    const box = await start();
    await box.deploy(
      "all.ts",
      `export const needs = { all: { service: "S", many: true, optional: true } }; ${noting("all", `ctx.services.register("List", services.all);`)}`,
    );
    await box.deploy(
      "one.ts",
      `export const needs = { s: { service: { name: "S" }, optional: true } }; export const start = (ctx, { s }) => note(s?.n ?? "none");`,
    );
    await box.deploy("s.ts", `export const start = (ctx) => ctx.services.register("S", { n: 1 });`);
    expect(box.container.services.get("List")).to.deep.equal([{ n: 1 }]);
    await box.undeploy("s.ts");
    expect(box.container.services.get("List")).to.deep.equal([]);
    expect(notes).to.deep.equal(["start all", "none", 1, "none"]);
  });

  it("does not restart in circles for an optional service that needs the bundle itself", async () => {
    const box = await start();
    await box.deploy(
      "a.ts",
      `export const needs = { b: { service: "B", optional: true } }; ${noting("a", `ctx.services.register("A", {});`)}`,
    );
    await box.deploy("b.ts", `export const needs = { a: "A" }; ${noting("b", `ctx.services.register("B", {});`)}`);
    expect(notes).to.deep.equal(["start a", "start b"]);
  });

  it("tells trackers of present services and listeners of new events, and contains what they throw", async () => {
    const box = await start();
    const { services } = box.container;
    const early = services.register("S", { n: 1 }, { on: true });
    services.listen("S", () => {
      throw new Error("listener");
    });
    services.listen("S", ({ type }) => notes.push(type), "(on=true)");
    services.track("S", {
      filter: "(on=true)",
      added: ({ n }) => notes.push(`+${n}`),
      removed: ({ n }) => notes.push(`-${n}`),
    });
    early.setProperties({ on: false });
    services.register("S", { n: 2 }, { on: true }).unregister();
    expect(notes).to.deep.equal(["+1", "modified-endmatch", "-1", "registered", "+2", "unregistering", "-2"]);
  });
});

describe("LDAP filters", () => {
  const properties = { n: 10, text: "10", name: "Big Shop", tags: ["a", "b"], on: true, empty: "", odd: "a(*)\\" };
  const cases = {
    "(n>=9)": true,
    "(text>=9)": false,
    "(N= 10 )": true,
    "(n=ten)": false,
    "(n=1*)": false,
    "(name=Big*op)": true,
    "(name=*g S*)": true,
    "(name=Big Shop*p)": false,
    "(name=big shop)": false,
    "(name~=bigshop)": true,
    "(tags=b)": true,
    "(on=TRUE)": true,
    "(empty=)": true,
    "(empty=*)": true,
    "(gone=*)": false,
    "(!(gone=1))": true,
    " (& ( n =10) (|(tags=z)(!(n<=1))) ) ": true,
    "(odd=a\\(\\*\\)\\\\)": true,
    "(constructor=*)": false,
  };
  for (const [filter, expected] of Object.entries(cases))
    it(`${filter} is ${expected}`, () => expect(parseFilter(filter)(properties)).to.equal(expected));

  for (const filter of ["(a>1)", "(a<1)", "a=1", "(=1)", "(a=1)(b=2)", "", "(&)", "(a=1", "(!".repeat(5000)]) {
    it(`refuses "${filter.slice(0, 12)}"`, () =>
      expect(() => parseFilter(filter))
        .to.throw()
        .with.property("code", "FILTER_INVALID"));
  }

  it("matches escaped text exactly, and meets any text with a result or a clear error", () => {
    const text = fc.string({ unit: fc.constantFrom(..."()&|!=~<>*\\ ab".split("")) });
    fc.assert(
      fc.property(text, text, (value, other) => {
        expect(parseFilter(`(k=${escapeFilter(value)})`)({ k: other })).to.equal(value === other);
        try {
          expect(parseFilter(`(${value})`)({ a: other })).to.be.a("boolean");
        } catch (error) {
          expect(error.code).to.equal("FILTER_INVALID");
        }
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});
