// The main process listens on every port, and hands connections to the workers that serve its paths.
import type { Socket } from "node:net";
import type { BundleIdentity } from "caravanserai";
import type { MountSpec } from "./api.ts";

export const HTTP_TOPIC = "http";

export type MountDescription = Omit<MountSpec, "handle" | "maxBody"> & { readonly maxBody: number };

/** Names a listener in both processes. */
export type Origin = string;

export interface MainPorts {
  /** Opens the port if need be, or rejects with the conflict. `ticket` names the mount in later calls. */
  reserve(ticket: number, bundle: BundleIdentity, mount: MountDescription): Promise<number>;
  /** From now on connections may come for it. */
  serve(ticket: number): void;
  unmount(ticket: number): void;
  /** Takes a connection back, with the request that was read from it, if any. */
  takeBack(socket: Socket, origin: Origin, request: Buffer | undefined): void;
}

export interface WorkerPorts {
  /** A connection that comes with a `request` is lent for that one alone. */
  take(socket: Socket, origin: Origin, request: Buffer | undefined): void;
  /** Other processes serve paths of this port too, so no connection may stay. */
  share(origin: Origin): void;
}
