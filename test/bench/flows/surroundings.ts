// What both sides share: the database, and the back end that orders are forwarded to.
import pg from "pg";
import { startPostgres } from "../../interop/peers/postgres.ts";
import { startBareServer } from "../wrk.ts";
import { ACCEPTED_XML } from "./inputs.ts";
import { TABLES } from "./routes.ts";

/** Counts the orders that arrive as they were sent. */
const COUNTING = `(request, response) => {
  globalThis.count ??= 0;
  globalThis.orders ??= new Set(${JSON.stringify(ACCEPTED_XML.map(({ body }) => body))});
  if (request.url === "/count") return response.end(String(count));
  let body = "";
  request.on("data", (piece) => (body += piece));
  request.on("end", () => response.end(String((count += orders.has(body)))));
}`;

/** `env` is for the database's processes. */
export async function startSurroundings(env) {
  const postgres = await startPostgres({ fsync: "on", max_wal_size: "4GB" }, {}, env);
  const backEnd = await startBareServer(COUNTING);
  const database = new pg.Client(postgres.url);
  await database.connect();
  await database.query(TABLES);
  const stop = async () => {
    await database.end();
    await Promise.all([postgres.stop(), backEnd.stop()]);
  };
  return { postgres, database, backEnd: backEnd.url, stop };
}
