// A port from listen(0) is anybody's once it is closed: the system may give it to the next listener, or to an outgoing
// connection, before the test's server takes it. So ports come from below the range that the system hands out, in
// blocks. A process holds a block by listening on its first port, and gives out each of the others once.
import { randomInt } from "node:crypto";
import { createServer } from "node:net";

const FIRST_PORT = 10_000;
const BLOCK_SIZE = 50;
const BLOCKS = 440;

/** The listening server, or undefined if the port is taken. */
function listenOn(port) {
  const server = createServer((socket) => socket.destroy());
  return new Promise((resolve) => {
    server.once("error", () => resolve(undefined));
    server.listen(port, "127.0.0.1", () => resolve(server));
  });
}

async function isFree(port) {
  const server = await listenOn(port);
  if (server) await new Promise((resolve) => server.close(resolve));
  return server !== undefined;
}

async function* unusedPorts() {
  const firstBlock = randomInt(BLOCKS);
  for (let tried = 0; tried < BLOCKS; tried++) {
    const start = FIRST_PORT + ((firstBlock + tried) % BLOCKS) * BLOCK_SIZE;
    const claim = await listenOn(start);
    if (!claim) continue;
    claim.unref();
    for (let port = start + 1; port < start + BLOCK_SIZE; port++) if (await isFree(port)) yield port;
  }
  throw new Error("Every block of test ports is taken.");
}

const ports = unusedPorts();

export async function freePort() {
  const { value } = await ports.next();
  return value;
}
