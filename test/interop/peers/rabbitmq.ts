import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { connect } from "amqplib";
import { freePort, temporaryFolder } from "../../support/index.ts";
import { accepts, startProcess } from "./process.ts";

const program = execFileSync("dpkg", ["-L", "rabbitmq-server"], { encoding: "utf8" })
  .split("\n")
  .find((path) => path.endsWith("lib/rabbitmq/bin/rabbitmq-server"));

/**
 * Debian's RabbitMQ on free loopback ports, with the account guest. `stop` and `start` keep the port and the durable
 * messages. `pid` is that of the Erlang machine. `end` also stops its port mapper.
 */
export async function startRabbitMq(settings = "", { plugins = [], environment = {} } = {}) {
  const port = await freePort();
  const mapperPort = await freePort();
  const nodePort = await freePort();
  const folder = temporaryFolder({
    "rabbitmq.conf": `listeners.tcp.1 = 127.0.0.1:${port}\n${settings}\n`,
    plugins: `[${plugins.join(",")}].\n`,
  });
  const url = `amqp://127.0.0.1:${port}`;
  const mapper = await startProcess("epmd", ["-address", "127.0.0.1", "-port", String(mapperPort)], {
    ready: () => accepts(mapperPort),
  });
  const env = {
    ...process.env,
    ...environment,
    HOME: folder,
    ERL_EPMD_PORT: mapperPort,
    ERL_AFLAGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    RABBITMQ_DIST_PORT: nodePort,
    RABBITMQ_NODENAME: "peer@localhost",
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_MNESIA_BASE: join(folder, "db"),
    RABBITMQ_LOG_BASE: join(folder, "log"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "plugins"),
    RABBITMQ_PID_FILE: join(folder, "pid"),
  };
  const ready = () =>
    connect(url)
      .then((model) => model.close())
      .then(
        () => true,
        () => false,
      );
  let server;
  const peer = {
    port,
    url,
    get pid() {
      return Number(readFileSync(env.RABBITMQ_PID_FILE, "utf8"));
    },
    async start() {
      server = await startProcess(program, [], { cwd: folder, env, ready });
    },
    stop: () => server.stop(),
    control: (...words) => promisify(execFile)(join(dirname(program), "rabbitmqctl"), words, { cwd: folder, env }),
    async restart() {
      await peer.stop();
      await peer.start();
    },
    async end() {
      await peer.stop();
      await mapper.stop();
    },
  };
  await peer.start();
  return peer;
}
