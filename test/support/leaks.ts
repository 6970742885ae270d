// Mocha ends its workers by force, so a handle that a file leaves open would go unseen. This makes that file fail.
import { until } from "./index.ts";

/** Mocha and `until` have timers of their own, and the streams to the parent are pipes. */
const HARMLESS = new Set(["Timeout", "Immediate", "PipeWrap", "TTYWrap", "CloseReq", "FSReqCallback"]);

const openHandles = () => process.getActiveResourcesInfo().filter((kind) => !HARMLESS.has(kind));
const openTimers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout");

let before;

export const mochaHooks = {
  async beforeAll() {
    this.timeout(0);
    before = openHandles().length + openTimers().length;
  },
  async afterAll() {
    this.timeout(0);
    const left = () => [...openHandles(), ...openTimers()];
    // The timer that woke `until` is still listed while its condition runs.
    await until(() => left().length <= before + 1 && openHandles().length <= before, "", 6000).catch(() => {
      const file = this.test.parent.suites.at(-1)?.file;
      throw new Error(`${file} leaves handles open: ${left().join(", ")}`);
    });
  },
};
