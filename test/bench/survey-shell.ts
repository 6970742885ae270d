// Commands on a small and a large container. The peer lays out the command's own JSON as a table, by hand.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { seraiProgram } from "../support/index.ts";
import { xmlFile } from "./survey-files.ts";
import { times } from "./survey-inputs.ts";

function table(json) {
  const rows = [JSON.parse(json)]
    .flat()
    .map((row) => Object.values(row).map((cell) => (typeof cell === "object" ? JSON.stringify(cell) : String(cell))));
  const widths = rows[0].map((_cell, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join("  ")).join("\n");
}

export function shell({ box }) {
  const routes = (count) =>
    box.deploy("many.xml", xmlFile(times(count, (i) => [`direct:many${i}`, [{ to: { uri: `log:many${i}` } }]])));
  const send = (queue) => box.request(`jms:queue:${queue}?exchangePattern=InOnly`, { body: "An order of a few bytes" });
  const messages = (count) =>
    box
      .exec("activemq:create browsed; activemq:purge browsed")
      .then(() => Promise.all(times(count, () => send("browsed"))));
  const queues = (count) => Promise.all(times(count, (i) => send(`listed.${i}`)));
  const entries = (count) =>
    box.exec(["log:clear", ...times(count, (i) => `log:log "Order ${i} is stored"`)].join(";"));
  const listing = (line, unit, fill, pipe = "") => ({
    name: `Shell, ${line}${pipe.replaceAll("|", "\\|")}`,
    unit,
    sizes: [10, 500],
    async arrange(count) {
      await fill(count);
      const json = await box.exec(`${line} --json`);
      return [() => box.exec(line + pipe), () => table(json)];
    },
  });
  const node = (...words) => promisify(execFile)(process.execPath, words);
  return [
    listing("camel:route-list", "routes", routes),
    listing("camel:route-list", "routes", routes, " | grep many | sort"),
    listing("camel:endpoint-list", "routes", routes),
    listing("camel:route-info 'route*'", "routes", routes),
    listing("activemq:browse browsed -n 500", "messages", messages),
    listing("activemq:queues 'listed.>'", "queues", queues),
    listing("log:display", "entries", entries),
    {
      name: "serai client camel:route-list",
      unit: "routes",
      sizes: [500],
      peer: "node -e 0",
      arrange: (count) =>
        routes(count).then(() => [
          () => node(seraiProgram, "client", "--home", box.home, "camel:route-list"),
          () => node("-e", "0"),
        ]),
    },
  ];
}
