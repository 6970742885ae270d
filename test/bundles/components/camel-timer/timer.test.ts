import { appendFileSync, renameSync } from "node:fs";
import { expect } from "chai";
import { cronSchedule } from "../../../../bundles/components/camel-timer/schedule.ts";
import { route, to, useFlows } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";

describe("timers and streams", () => {
  const flows = useFlows();

  it("fires a timer as often as it is told", async () => {
    const count =
      "<setBody><simple>${exchangeProperty.CamelTimerName} ${exchangeProperty.CamelTimerCounter}</simple></setBody>";
    await flows.deploy(
      route("timer:few?delay=0&period=1&repeatCount=3", count + to("mock:few")),
      route("timer:many?delay=0&period=5&fixedRate=true", to("mock:many")),
    );
    await flows.received("few", 3);
    await flows.received("many", flows.bodies("many").length + 5);
    expect(flows.bodies("few")).to.deep.equal(["few 1", "few 2", "few 3"]);
  });

  it("fires a scheduler after its delays, or by its cron expression", async () => {
    const name = "<setBody><simple>${exchangeProperty.CamelTimerName}</simple></setBody>";
    await flows.deploy(
      route("scheduler://twice?initialDelay=0&delay=1&repeatCount=2", name + to("mock:twice")),
      route("scheduler://tab?scheduler=spring&scheduler.cron=*+*+*+*+*+*", to("mock:tab")),
    );
    await flows.received("tab", 1);
    await flows.received("twice", 2);
    expect(flows.bodies("twice")).to.deep.equal(["twice", "twice"]);
  });

  it("fires quartz and cron routes, and refuses a bad schedule at deploy", async () => {
    await flows.deploy(
      route("quartz2://jobs/nightly?cron=0/1+*+*+*+*+?", to("mock:quartz")),
      route("cron:tab?schedule=* * * ? * *", to("mock:cron")),
    );
    expect((await flows.received("quartz", 1))[0].headers).to.include({ triggerGroup: "jobs", triggerName: "nightly" });
    await flows.received("cron", 1);
    expect((await rejection(flows.deploy(route("quartz:x?cron=0+61+*+*+*+?", to("mock:x"))))).message).to.contain(
      '"0 61 * * * ?" cannot be used',
    );
  });

  it("reads Quartz's and Unix's schedules, in a time zone", async () => {
    const saturday = Date.parse("2050-01-01T00:00:00Z");
    for (const [schedule, next] of Object.entries({
      "0 30 6 ? * MON-FRI": "01-03T05:30",
      "0 0 12 ? * 1": "01-02T11:00",
      "0 12 * * 1": "01-03T11:00",
      "0 0 9 L * ?": "01-31T08:00",
      "0 0 9 ? * 6#2": "01-14T08:00",
      "0 0 9 ? * 6L": "01-28T08:00",
      "0 0 9 15W * ?": "01-14T08:00",
      "0 0/20 3 1 7 ? 2050": "07-01T01:00",
    }))
      expect(
        new Date((await cronSchedule(schedule, "Europe/Paris")).next(undefined, saturday)).toISOString(),
        schedule,
      ).to.equal(`2050-${next}:00.000Z`);
  });

  it("takes Quartz's L-2 and ranges over the end, and numbers Spring's weekdays from Monday", async () => {
    const saturday = Date.parse("2050-01-01T12:00:00Z");
    for (const [schedule, dialect, next] of [
      ["0 0 6 L-2 * ?", "quartz", "01-29T06:00"],
      ["0 15 22-2 * * ?", "quartz", "01-01T22:15"],
      ["0 0 6 ? * FRI-SUN", "quartz", "01-02T06:00"],
      ["0 0 6 * * 1", "quartz", "01-02T06:00"],
      ["0 0 6 * * 1", "spring", "01-03T06:00"],
      ["0 0 6 10 * 7", "spring", "04-10T06:00"],
    ]) {
      const time = (await cronSchedule(schedule, "UTC", dialect)).next(undefined, saturday);
      expect(new Date(time).toISOString(), schedule).to.equal(`2050-${next}:00.000Z`);
    }
  });

  it("follows a growing file across its rotation, and appends lines to another", async () => {
    flows.write({ "app.log": "one\r\ntw" });
    await flows.deploy(
      route("stream:file?fileName=app.log&scanStream=true&scanStreamDelay=5", to("stream:file?fileName=copy/app.log")),
    );
    await until(() => flows.read("copy/app.log") === "one\n");
    appendFileSync(flows.path("app.log"), "o\n");
    renameSync(flows.path("app.log"), flows.path("app.log.1"));
    flows.write({ "app.log": "three\n" });
    await until(() => flows.read("copy/app.log") === "one\ntwo\nthree\n");
  });
});
