// `serai check` opens no port, so it compares the addresses that its files would serve.
import { Problem, type Home } from "caravanserai";
import type { PreparingSite } from "caravanserai/camel-core";
import { bindAddress, PathPattern, shareMethod, type MountSpec } from "caravanserai/http-server";

/** `port` is a name where the number is known only at the start. */
export interface ServedAddress extends Pick<MountSpec, "path" | "prefix" | "methods"> {
  readonly host?: string;
  readonly port: number | string;
}

interface Claim {
  readonly methods: MountSpec["methods"];
  readonly holder: string;
}

/** By the check's home, and then by host, port and path. */
const claims = new WeakMap<Home, Map<string, Claim[]>>();

export function checkServedOnce({ host = "", port, path, prefix, methods }: ServedAddress, site: PreparingSite): void {
  // Port 0 is any free one, and OPTIONS may be answered by several.
  if (port === 0 || methods?.join() === "OPTIONS") return;
  const { at, home, routeId } = site;
  site.checkAtStart(() => {
    const known = claims.get(home) ?? new Map<string, Claim[]>();
    claims.set(home, known);
    const key = `${bindAddress(host)} ${port} ${new PathPattern(path, prefix ?? false).key}`;
    const earlier = known.get(key) ?? [];
    known.set(key, [...earlier, { methods, holder: `route ${routeId}${at ? ` of ${at.file}` : ""}` }]);
    const other = earlier.find((claim) => shareMethod(claim.methods, methods));
    if (!other) return undefined;
    const message = `${path} on port ${port} is also served by ${other.holder}.`;
    const hint = "Give one of them another path, method or port, or deploy only one.";
    return new Problem("HTTP_CONFLICT", { at, message, hint });
  });
}
