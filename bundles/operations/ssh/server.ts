import { once } from "node:events";
import { createServer, type AddressInfo, type Socket } from "node:net";
import { Problem, type BundleContext, type Caller, type Shell } from "caravanserai";
import { clock, messageOf, type Timer } from "caravanserai/internal";
import type { Accounts, Identity } from "caravanserai/accounts";
import type { AuthContext, Connection } from "ssh2";
import type { HostKey } from "./host-key.ts";
import { serveSession } from "./session.ts";
import { identify, methodsOf, type Door } from "./sign-in.ts";

const SIGN_IN_MS = 60_000;
const MOST_ATTEMPTS = 20;
const MOST_STRANGERS_FROM_ONE_ADDRESS = 32;
const MOST_CONNECTIONS = 256;
const MOST_SESSIONS = 16;
const KEEP_ALIVE_MS = 30_000;

export interface ServerSettings {
  readonly host: string;
  readonly port: number;
  readonly passwords: boolean;
  readonly idleTimeout: number;
  readonly hostKey: HostKey;
  readonly accounts: Accounts;
  readonly shell: Shell;
}

interface Visitor {
  readonly socket: Socket;
  readonly address: string;
  readonly deadline: Timer;
  identity?: Identity;
  caller?: Caller;
}

function serveClient(
  ctx: BundleContext,
  settings: ServerSettings,
  door: Door,
  client: Connection,
  visitor: Visitor,
): void {
  const { socket, address } = visitor;
  const { log } = ctx;
  const audit = ctx.logger("serai.audit");
  let attempts = 0;
  let sessions = 0;
  const decide = async (attempt: AuthContext): Promise<void> => {
    if (++attempts > MOST_ATTEMPTS) {
      socket.destroy();
      return;
    }
    const identity = await identify(door, attempt, address);
    if (socket.destroyed) return;
    if (identity === "offer") return attempt.accept();
    if (identity && !identity.role)
      audit.warn(
        "%s from %s is refused by SSH: the account has none of the roles viewer, operator and admin",
        identity.name,
        address,
      );
    if (!identity?.role) return attempt.reject(methodsOf(door));
    Object.assign(visitor, { identity, caller: { name: identity.name, role: identity.role } });
    visitor.deadline.cancel();
    socket.setTimeout(Math.max(0, settings.idleTimeout), () => socket.destroy());
    audit.info("%s signed in to SSH from %s by %s, as %s", identity.name, address, attempt.method, identity.role);
    attempt.accept();
  };
  client.on("error", (error) => log.debug("SSH connection from %s: %s", address, messageOf(error)));
  client.on("authentication", (attempt) => {
    decide(attempt).catch((error: Error) => socket.destroy(error));
  });
  client.on(
    "close",
    () => attempts > 0 && !visitor.caller && audit.warn("An SSH client from %s left without signing in", address),
  );
  client.on("session", (accept, reject) => {
    if (!visitor.caller || sessions >= MOST_SESSIONS) return reject();
    sessions++;
    serveSession(
      accept().on("close", () => sessions--),
      settings.shell.open(visitor.caller),
      log,
    );
  });
}

/** The sockets are ours rather than ssh2's, so that one which never greets is bounded and closed too. */
export async function listen(
  ctx: BundleContext,
  settings: ServerSettings,
): Promise<{ port: number; signedIn(): string[] }> {
  const {
    default: { Server, utils },
  } = await import("ssh2");
  const {
    host,
    port,
    accounts,
    passwords,
    hostKey: { key, passphrase },
  } = settings;
  const door = { accounts, passwords, parseKey: utils.parseKey };
  const visitors = new Map<string, Visitor>();
  const ssh = new Server({ hostKeys: [{ key, passphrase }], ident: "Caravanserai" }, (client, from) => {
    const visitor = visitors.get(`${from.ip} ${from.port}`);
    if (visitor) serveClient(ctx, settings, door, client, visitor);
    else client.on("error", () => undefined).end();
  });
  const listener = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, (socket) => {
    const address = socket.remoteAddress ?? "";
    const name = `${address} ${socket.remotePort}`;
    const strangers = [...visitors.values()].filter((other) => other.address === address && !other.caller);
    if (strangers.length >= MOST_STRANGERS_FROM_ONE_ADDRESS || visitors.has(name)) {
      socket.destroy();
      return;
    }
    const deadline = clock.after(SIGN_IN_MS, () => socket.destroy(), { background: true });
    visitors.set(name, { socket, address, deadline });
    socket.on("close", () => {
      deadline.cancel();
      visitors.delete(name);
    });
    ssh.injectSocket(socket);
  });
  listener.maxConnections = MOST_CONNECTIONS;
  await once(listener.listen(port, host), "listening").catch((error: unknown) => {
    const message = `SSH cannot listen on ${host}:${port}: ${messageOf(error)}.`;
    throw new Problem("SSH_UNAVAILABLE", {
      at: { file: "etc/ssh.cfg" },
      message,
      hint: "Choose another port, or an address of this machine.",
      cause: error,
    });
  });
  listener.on("error", (error) => ctx.log.error(error, "SSH could not accept a connection"));
  ctx.scope.own("SSH listener", async () => {
    for (const { socket } of visitors.values()) socket.destroy();
    await once(listener.close(), "close");
  });
  ctx.scope.own(
    "accounts listener",
    accounts.onChange(() => {
      for (const { socket, identity, caller } of visitors.values())
        if (identity && (!identity.valid || identity.role !== caller?.role)) socket.destroy();
    }),
  );
  return {
    port: (listener.address() as AddressInfo).port,
    signedIn: () =>
      [...visitors.values()].flatMap(({ caller, address }) => (caller ? [`${caller.name}@${address}`] : [])),
  };
}
