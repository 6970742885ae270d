import { expect } from "chai";
import { numbers, routes } from "../../bundles/components/camel-jms/support.ts";
import { until } from "../../support/index.ts";

export function groups(at) {
  const members = (group) => at.java.ask("members", { group });
  const shared = (group, shares) =>
    until(async () => Object.values(await members(group)).join() === shares.join(), `shares of ${shares.join()}`);

  it("neither repeats nor overtakes a record while members come and go", async () => {
    await at.java.create("shared", 6);
    const done = [];
    at.probe.step = async ({ body, headers }, member) => {
      await new Promise((resolve) => setTimeout(resolve, 1 + (body % 9)));
      done.push({ key: headers.get("kafka.KEY"), value: body, member });
    };
    const join = (name) =>
      at.box.deploy(
        `${name}.ts`,
        routes(`from("${at.on("shared?groupId=shared")}").process((x) => probe.step(x, "${name}"))`),
      );
    const records = [];
    const sendMore = () => {
      const more = numbers(1200).map((number) => ({
        key: `k${number % 24}`,
        value: String(records.length + Number(number)),
      }));
      records.push(...more);
      return at.java.send("shared", more);
    };
    for (const [change, shares] of [
      [() => join("a"), [6]],
      [() => join("b"), [3, 3]],
      [() => join("c"), [2, 2, 2]],
      [() => at.box.undeploy("a.ts"), [3, 3]],
    ]) {
      await sendMore();
      await change();
      await shared("shared", shares);
    }
    await sendMore();
    await until(() => done.length >= records.length);
    const byKey = (list) =>
      list.map(({ key, value }) => ({ key, value })).toSorted((one, other) => one.key.localeCompare(other.key));
    expect(byKey(done)).to.eql(byKey(records));
    expect(new Set(done.map(({ member }) => member)).size).to.equal(3);
  });

  it("keeps its place while a rebalance waits for a record that outlasts the session", async () => {
    await at.java.create("slow", 2);
    await at.java.send("slow", [
      { partition: 0, value: "a" },
      { partition: 1, value: "b" },
    ]);
    const tried = [];
    at.probe.step = ({ body }) => new Promise((resolve) => setTimeout(resolve, 3000, tried.push(body)));
    const route = routes(`from("${at.on("slow?groupId=slow&sessionTimeoutMs=2000")}").process(probe.step)`);
    await at.box.deploy("a.ts", route);
    await until(() => tried.length === 2);
    await at.box.deploy("b.ts", route);
    await shared("slow", [1, 1]);
    expect(await at.java.ask("offsets", { group: "slow" })).to.eql({ "slow-0": 1, "slow-1": 1 });
    expect(tried).to.have.members(["a", "b"]);
  });

  it("stays the same member through a redeploy", async () => {
    const revision = (number) => at.deploy(`from("${at.on("first?groupId=steady")}").setHeader("revision", ${number})`);
    await revision(1);
    await shared("steady", [1]);
    const before = await members("steady");
    await revision(2);
    expect(await members("steady")).to.eql(before);
  });

  for (const leader of ["Java", "us"]) {
    it(`shares a group with Java's consumer, led by ${leader}`, async () => {
      const topic = `mixed-${leader}`;
      await at.java.create(topic, 4);
      const starts = [
        () => at.java.ask("join", { topic, group: topic }),
        () => at.deploy(`from("${at.on(`${topic}?groupId=${topic}`)}").to("mock:out")`),
      ];
      if (leader === "us") starts.reverse();
      await starts[0]();
      await until(async () => (await members(topic).catch(() => undefined)) && shared(topic, [4]));
      await starts[1]();
      await shared(topic, [2, 2]);
      const values = numbers(4).map((partition) => `${topic} ${partition}`);
      await at.java.send(
        topic,
        values.map((value, partition) => ({ value, partition })),
      );
      const theirs = async () =>
        (await at.java.member()).records.map(({ value }) => value).filter((value) => value.startsWith(topic));
      await until(async () => (await theirs()).length === 2 && at.box.mock("out").received.length === 2);
      expect([...(await theirs()), ...at.box.mock("out").received.map(({ body }) => body)]).to.have.members(values);
      await at.java.ask("leave");
    });
  }
}
