// The same routes and messages on real Camel and on us. A case that names a row of docs/camel-differences.md must
// differ; any other must agree.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { startBroker } from "../../support/broker.ts";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { startPostgres } from "../peers/postgres.ts";
import { CASES, PROPERTIES } from "./cases/index.ts";
import { askCamel } from "./peer.ts";
import { forCamel, isolated, itAgrees, runHere, TOOLS } from "./running.ts";

const chosen = new RegExp(process.env.CAMEL_CASES ?? "");
const cases = CASES.filter(({ id }) => chosen.test(id)).map(isolated);

/** Answers with what it was asked, under the status that the path starts with. */
async function echo(request, response) {
  const { authorization = "", "x-order": order = "" } = request.headers;
  const reply = [request.method, decodeURIComponent(request.url), authorization, order, await text(request)].join(
    " | ",
  );
  response.sendDate = false;
  response.writeHead(Number(/^\/(\d{3})/.exec(request.url)?.[1] ?? 200), {
    "Content-Type": "text/plain",
    "X-Echo": "yes",
  });
  response.end(reply);
}

describe("routes, with real Camel as the judge", function () {
  this.timeout(300_000);
  const folders = {};
  const zone = process.env.TZ;
  const backEnd = createServer(echo);
  let box, postgres, camels, ours;

  before(async () => {
    process.env.TZ = "UTC";
    await once(backEnd.listen(0, "127.0.0.1"), "listening");
    postgres = await startPostgres();
    const properties = {};
    // Each side has a folder, a database, a port and queues of its own. Both use our broker.
    for (const side of ["camel", "here"]) {
      folders[side] = temporaryFolder();
      for (const { files } of cases) writeFiles(folders[side], files);
      await postgres.query(`create database ${side}`);
      const database = `jdbc:postgresql://${postgres.host}:${postgres.port}/${side}?user=${postgres.user}&password=${postgres.password}`;
      properties[side] = {
        ...PROPERTIES,
        side,
        database,
        backEnd: `127.0.0.1:${backEnd.address().port}`,
        own: `127.0.0.1:${await freePort()}`,
      };
      for (const { port } of cases) if (port) properties[side][port] = `tcp://127.0.0.1:${await freePort()}`;
    }
    box = await startBroker({
      home: folders.here,
      features: ["camel-core", "broker-openwire"],
      connectors: { openwire: "tcp" },
      config: { case: properties.here, "datasource-db": { url: properties.here.database } },
    });
    await box.deploy("tools.ts", TOOLS);
    const input = {
      properties: { ...properties.camel, broker: `tcp://127.0.0.1:${box.ports.openwire}` },
      cases: cases.map(forCamel),
    };
    [{ results: camels }, ours] = await Promise.all([askCamel(input, folders.camel), runHere(box, cases)]);
  });

  after(async () => {
    if (zone === undefined) delete process.env.TZ;
    else process.env.TZ = zone;
    await box?.stop();
    await postgres?.stop();
    backEnd.closeAllConnections();
    backEnd.close();
  });

  itAgrees(cases, () => ({ camels, ours, folders }));
});
