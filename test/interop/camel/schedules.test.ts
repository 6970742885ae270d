import { expect } from "chai";
import fc from "fast-check";
import { cronSchedule } from "../../../bundles/components/camel-timer/schedule.ts";
import { EXCHANGE_CONSTANTS } from "../../../bundles/engine/camel-core/exchange-constants.ts";
import { temporaryFolder } from "../../support/index.ts";
import { askCamel } from "./peer.ts";

const FIRINGS = 12;
const SIXTY = ["0", "5,35", "0/20", "*/25", "10-12", "58-1", "50-10/7", "/30"];
const HOURS = ["*", "6", "9-17/4", "22-2", "23-4/2", "0,12"];
const DAYS = ["*", "1", "31", "1/10", "28-3", "L", "L-2", "L-30", "L-1W", "LW", "1W", "15W"].map((day) => [day, "?"]);
const WEEKDAYS = ["*", "1", "7", "MON-FRI", "mon,wed", "FRI-MON", "6-2", "2/2", "L", "6L", "FRIL", "2#1", "SUN#5"].map(
  (day) => ["?", day],
);
const MONTHS = ["*", "1/3", "JAN,JUL", "NOV-FEB", "11-3/2"];

// With W, Quartz itself skips or repeats some of a day's times, so those are compared at one time a day.
const PLAIN_DAYS = [...DAYS, ...WEEKDAYS].filter(([day]) => !day.includes("W"));

const expressions = fc.sample(
  fc
    .tuple(...[SIXTY, SIXTY, HOURS, PLAIN_DAYS, MONTHS].map((choices) => fc.constantFrom(...choices)))
    .map(([second, minute, hour, [day, weekday], month]) => [second, minute, hour, day, month, weekday].join(" ")),
  { seed: 1, numRuns: 150 },
);
const daily = [...DAYS, ...WEEKDAYS].map(([day, weekday]) => `0 0 6 ${day} * ${weekday}`);
const schedules = [
  ...daily,
  ...expressions,
  "0 0 6 1 1 ? 2090-2092",
  "0 0 24 * * ?",
  "0 0 6 ? * 8",
  "0 0 6 32 * ?",
].map((cron, index) => ({
  cron,
  zone: index % 2 === 0 ? "UTC" : "Asia/Tokyo",
  from: "2031-01-29T00:00:00Z",
  count: FIRINGS,
}));

async function firingsHere({ cron, zone, from }) {
  const schedule = await cronSchedule(cron, zone).catch(() => undefined);
  if (!schedule) return "refused";
  const times = [];
  let time = schedule.next(undefined, Date.parse(from));
  while (time !== undefined && times.length < FIRINGS) {
    times.push(new Date(time).toISOString().replace(".000", ""));
    time = schedule.next(time, time);
  }
  return times;
}

describe("with Camel's own classes as the judge", () => {
  let answers;
  before(async () => {
    answers = await askCamel({ schedules }, temporaryFolder());
  });

  it("each constant of Exchange has its value", () => {
    expect(Object.fromEntries(EXCHANGE_CONSTANTS)).to.include(answers.constants);
  });

  for (const [index, schedule] of schedules.entries()) {
    it(`${schedule.cron} fires when Quartz does`, async () => {
      expect(await firingsHere(schedule)).to.eql(answers.firings[index]);
    });
  }
});
