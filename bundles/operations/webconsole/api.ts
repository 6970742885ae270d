import { serviceKey, type ServiceKey } from "caravanserai";
import type { MountSpec } from "caravanserai/http-server";

/** A page that a bundle adds to the console, with a `command` or a `script`. */
export interface ConsolePage {
  /** Its address is `#/pages/ID`. */
  readonly id: string;
  readonly title: string;
  /** The words of a command. The page shows its result, and keeps it current. */
  readonly command?: readonly string[];
  /**
   * The text of an ES module whose default export is called with the page's element and `{ invoke, signal }`.
   * Like the console's own code it is served without sign-in, so it must hold no secret.
   */
  readonly script?: string;
}

export const ConsolePage: ServiceKey<ConsolePage> = serviceKey("serai.ConsolePage");

/** Where the console listens, for bundles that answer on its port. */
export type ConsoleAddress = Pick<MountSpec, "host" | "port" | "tls">;

export const ConsoleAddress: ServiceKey<ConsoleAddress> = serviceKey("serai.ConsoleAddress");
