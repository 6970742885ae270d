// A server that is frozen or cut off closes no connection, so its statements would wait for many minutes.
import type { Lease } from "./pool.ts";

const NO_ROUTE = new Set(["EHOSTUNREACH", "ENETUNREACH"]);

/** Tells a slow statement from a silent server by trying one more connection, and hangs up on the latter. */
export async function hangUpIfSilent(leases: Iterable<Lease>, patience: number): Promise<void> {
  const began = Date.now();
  const stuck = [...leases].filter(
    ({ running, heardAt, driver }) => running > 0 && began - heardAt > patience && !driver.database.single,
  );
  if (stuck.length === 0) return;
  try {
    await (await stuck[0]!.driver.database.connect(() => undefined)).close();
    for (const lease of stuck) lease.heardAt = Date.now();
  } catch (error) {
    // A refusal is an answer.
    const silent = Date.now() - began > patience * 0.9 || NO_ROUTE.has((error as NodeJS.ErrnoException).code ?? "");
    for (const lease of stuck.filter(({ heardAt }) => heardAt < began)) {
      if (silent) lease.destroy(new Error("it has stopped answering"));
      else lease.heardAt = Date.now();
    }
  }
}
