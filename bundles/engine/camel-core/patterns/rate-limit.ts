import { flag, text } from "caravanserai";
import { javaError } from "caravanserai/values";
import { needRateLimit } from "../runtime/rate-limits.ts";
import { stepKind } from "../spi/step.ts";

export const rateLimit = stepKind({
  names: ["rateLimit"],
  summary: "Waits for its turn under a rate limit that routes share.",
  shape: { shorthand: "name" },
  options: {
    name: text({ doc: "The NAME of a file ratelimit-NAME.cfg.", required: true }),
    rejectExecution: flag({ doc: "Fails a message that would have to wait." }),
  },
  compile(_step, { name, rejectExecution }, site) {
    const limit = needRateLimit(site, name);
    return (x) => {
      if (rejectExecution && limit().isReached)
        throw javaError("ThrottlerRejectedExecutionException", `The rate limit "${name}" is reached.`);
      return limit().pass(x);
    };
  },
});
