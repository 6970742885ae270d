// Whether a data service may be served over HTTP, where nobody signs in to it.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { configuration, list, type Logger } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { HttpRefusal } from "caravanserai/http-server";
import { unsupported, type Reading } from "caravanserai/synapse-xml";
import type { Service } from "../model.ts";

export const dataServicesConfig = configuration({
  pid: "synapse-data",
  summary: "Which of WSO2's data services are served over HTTP.",
  options: {
    serve: list({ doc: "The names of those in a project's folder that callers may reach, or * for all." }),
  },
});

const SECURE_INSTEAD =
  'If they secure the service, set transports="local" and call it from an API that checks callers.';

/** A folder may hold a data service that nobody means to publish, such as a sample. So those must be named. */
export function isServed({ name, transports }: Service, element: XmlElement, reading: Reading): boolean {
  const { isInFolder, axis2Settings, hasAxis2Settings } = reading.dataServiceFiles.get(element.at.file)!;
  const settings = basename(axis2Settings);
  if (transports?.length === 0) {
    if (hasAxis2Settings) reading.warn(element, `Axis2's settings in ${settings} have no effect.`);
    return false;
  }
  if (hasAxis2Settings) throw unsupported(element, SECURE_INSTEAD, `A service with Axis2's settings, in ${settings},`);
  if (!isInFolder) return true;
  const { serve } = reading.ctx.config.get(dataServicesConfig);
  if (serve.includes(name) || serve.includes("*")) return true;
  reading.warn(
    element,
    `The data service ${name} lies in a folder, so only flows reach it, and callers over HTTP do not.`,
    "NO_EFFECT",
    `To serve it without a login, add ${name} to "serve" in etc/synapse-data.cfg. Otherwise set transports="local".`,
  );
  return false;
}

/**
 * Axis2's settings may come while the service runs. Their refusal would leave it running open, as any refused change
 * leaves what runs. So each request looks for them.
 */
export function guardOf(axis2Settings: string, log: Logger): () => void {
  let wasClosed = false;
  return () => {
    const isClosed = existsSync(axis2Settings);
    if (isClosed && !wasClosed)
      log.error("Callers are refused, since Axis2's settings are in %s. %s", basename(axis2Settings), SECURE_INSTEAD);
    wasClosed = isClosed;
    if (isClosed) throw new HttpRefusal(403, "Forbidden");
  };
}
