import type { IncomingMessage, ServerResponse } from "node:http";
import { serviceKey, type BundleContext, type Place, type ServiceKey } from "caravanserai";
import type { TlsMaterial } from "./tls.ts";

/** One request, with its body already read. */
export interface HttpCall {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Still percent-encoded, with `.` and `..` resolved. */
  readonly path: string;
  /** Without the `?`. */
  readonly query: string;
  /** The decoded values of the mount's `{name}` segments. */
  readonly params: Readonly<Record<string, string>>;
  /** What follows a prefix mount's path, still percent-encoded: empty, or starting with `/`. */
  readonly rest: string;
  /** Uncompressed. Absent when the request has none. */
  readonly body: Buffer | undefined;
}

export interface MountSpec {
  readonly host: string;
  /** 0 takes a free one. */
  readonly port: number;
  readonly tls?: TlsMaterial;
  /** A segment may be a template, as in `/orders/{id}`. A trailing slash makes no difference. */
  readonly path: string;
  /** Also serves every path below. The longest and most literal match wins. */
  readonly prefix?: boolean;
  /** In upper case; all when absent. GET implies HEAD. */
  readonly methods?: readonly string[];
  /** A larger request gets 413. `MAX_BODY` by default; a function decides by the request's headers. */
  readonly maxBody?: number | ((request: IncomingMessage) => number);
  /** In overload, or while memory is short, a caller gets 503 within so many ms. 1,000 by default; 0 lets all wait. */
  readonly maxWait?: number;
  /** A compressed body is given as it was sent. */
  readonly keepsEncoding?: boolean;
  /** Several mounts may ask for the same requests; the oldest serves them. */
  readonly shared?: boolean;
  /**
   * Identifies a guard that is meant for the whole port, and is empty where there is none. All mounts of a port that
   * state it must state the same.
   */
  readonly portGuard?: string;
  /** Requests wait until the first `resume`. */
  readonly paused?: boolean;
  /** Names the mount in errors and listings. */
  readonly label: string;
  readonly at?: Place;
  /**
   * The call counts as in flight until a returned promise settles. A failure is logged and answered with a bare 500.
   */
  handle(call: HttpCall): void | Promise<unknown>;
}

export interface Mounted {
  readonly port: number;
  /** New requests wait, for `resume` or for the mount that replaces this one. */
  pause(): void;
  /** New requests get 503 until `resume`. */
  refuse(): void;
  resume(): void;
  /** Resolves when no call is in flight, or at the deadline. */
  drain(deadline: AbortSignal): Promise<void>;
  /** Requests wait until the change in progress ends. The port closes then, unless another mount uses it. */
  unmount(): void;
}

export interface MountInfo {
  readonly url: string;
  readonly methods: string;
  readonly state: string;
  readonly bundle: string;
  readonly label: string;
  /** Calls that got 503 for overload or for want of memory. */
  readonly refused: number;
}

/** Listeners that bundles share by host and port, and that outlive a redeploy. */
export interface HttpServer {
  /** The mount ends when the bundle stops, if not before. Pausing and draining are the caller's to hook up. */
  mount(owner: MountOwner, spec: MountSpec): Promise<Mounted>;
  /** Rejects as `mount` would if the port cannot be opened. It keeps nothing open. */
  probe(address: Pick<MountSpec, "host" | "port" | "at">): Promise<void>;
  list(): MountInfo[];
}

export type MountOwner = Pick<BundleContext, "bundle" | "log" | "scope" | "afterChange"> & {
  /** The group of workers that serves the mount, if this process does not. */
  readonly group?: string;
};

export const HttpServer: ServiceKey<HttpServer> = serviceKey("serai.HttpServer");
