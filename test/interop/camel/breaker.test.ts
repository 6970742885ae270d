// Camel's circuitBreaker leaves its states to Resilience4j, so that library judges ours on seeded scripts of calls.
import { expect } from "chai";
import fc from "fast-check";
import { useFlows } from "../../support/flows.ts";
import { block, element, exception, setBody, setProperty, simple } from "./cases/writing.ts";
import { askJava } from "./peer.ts";

const FAILURES = ["IOException", "IllegalArgumentException", "IllegalStateException"];
const SCRIPTS = fc.sample(
  fc.record({
    threshold: fc.integer({ min: 1, max: 100 }),
    window: fc.integer({ min: 1, max: 10 }),
    least: fc.integer({ min: 1, max: 12 }),
    trials: fc.integer({ min: 1, max: 5 }),
    calls: fc.array(fc.constantFrom("good", "good", "wait", "IOException", "IOException", ...FAILURES), {
      minLength: 60,
      maxLength: 60,
    }),
  }),
  { seed: Number(process.env.CAMEL_SEED ?? 1), numRuns: 25 },
);

function stepsFor({ threshold, window, least, trials }) {
  const configuration = element("resilience4jConfiguration", {
    failureRateThreshold: threshold,
    slidingWindowSize: window,
    minimumNumberOfCalls: least,
    permittedNumberOfCallsInHalfOpenState: trials,
    waitDurationInOpenState: "1h",
    recordException: "java.io.IOException",
    ignoreException: "java.lang.IllegalArgumentException",
  });
  const failing = FAILURES.map((exceptionType) =>
    block(
      "filter",
      simple(`\${body} == '${exceptionType}'`),
      element("throwException", { exceptionType, message: "no" }),
    ),
  );
  const guarded = block(
    "doTry",
    block("circuitBreaker", configuration, ...failing),
    block("doCatch", exception("CallNotPermittedException"), setProperty("result", "kept away")),
    block("doCatch", exception()),
  );
  return (
    setProperty("result", "ran") +
    guarded +
    setBody("${exchangeProperty.result} ${exchangeProperty.CamelResponseState}")
  );
}

describe("circuitBreaker, with Resilience4j as the judge", () => {
  const flows = useFlows();

  it("lets the same calls pass, and goes through the same states", async () => {
    const judged = await askJava("BreakerJudge.java", SCRIPTS);
    expect(new Set(judged.flat())).to.include.keys("ran CLOSED", "ran HALF_OPEN", "ran OPEN", "kept away OPEN");
    for (const [index, script] of SCRIPTS.entries()) {
      const send = await flows.through(stepsFor(script));
      const results = [];
      for (const call of script.calls) {
        if (call === "wait") await flows.box.clock.advance("40m");
        else results.push((await send(call)).body);
      }
      expect(results, JSON.stringify(script)).to.eql(judged[index]);
    }
  }).timeout(180_000);
});
