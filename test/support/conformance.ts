import { sourceConformance } from "caravanserai/testing";

/** The suite for sources, as tests in the container that `box()` gives. */
export function conforms(box, open) {
  describe("as a source", () => {
    for (const { name, run } of sourceConformance(open)) it(name, () => run(box())).timeout(60_000);
  });
}
