// A server that is frozen or cut off closes no connection, so its statements would wait for many minutes.
import { clock } from "caravanserai/internal";
import type { PooledConnection } from "./pooled-connection.ts";

const NO_ROUTE = new Set(["EHOSTUNREACH", "ENETUNREACH"]);

/** Tells a slow statement from a silent server by trying one more connection, and hangs up on the latter. */
export async function hangUpIfSilent(connections: Iterable<PooledConnection>, patienceMs: number): Promise<void> {
  const began = clock.monotonic();
  const waiting = [...connections].filter(
    ({ running, silentSince }) => running > 0 && began - silentSince > patienceMs,
  );
  const [first] = waiting;
  if (!first || first.driver.database.single) return;
  let silent = false;
  try {
    const probe = await (first.connection.connectAgain?.() ?? first.driver.database.connect(() => undefined));
    await probe.close();
  } catch (error) {
    // A server that refuses the connection has answered.
    const timedOut = clock.monotonic() - began > patienceMs * 0.9;
    silent = timedOut || NO_ROUTE.has((error as NodeJS.ErrnoException).code ?? "");
  }
  for (const pooled of waiting) {
    if (silent && pooled.silentSince < began) pooled.destroy(new Error("it has stopped answering"));
    else pooled.silentSince = clock.monotonic();
  }
}
