import { explain } from "../../core/internal/index.ts";
import { openKernel } from "../../core/kernel.ts";
import { makeThrowawayHome, removeHome } from "../throwaway.ts";

/** `serai build`: fetches and compiles what the home holds into its `prebuilt/`, leaving its `data/` alone. */
export async function build(home: string): Promise<number> {
  const scratch = makeThrowawayHome();
  try {
    const kernel = await openKernel({ home, scratch, watch: false, ownsProcess: true });
    const problems = await kernel.build().finally(() => kernel.stop());
    for (const problem of problems) process.stderr.write(`${kernel.log.mask(explain(problem))}\n`);
    if (problems.length === 0)
      process.stdout.write(`Built ${kernel.home.root}: it now boots with no network and no compiler.\n`);
    return problems.length === 0 ? 0 : 1;
  } finally {
    removeHome(scratch);
  }
}
