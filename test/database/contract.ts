// `npm run test:database`: what every database must do alike, on the one that SQL_URL, SQL_USER and SQL_PASSWORD name.
import { startContainer } from "caravanserai/testing";
import { copyDriver } from "../support/drivers.ts";
import { behavesLikeADatabase, dropTable, sourceIn } from "../support/sql.ts";

const { SQL_URL: given = "", SQL_USER: user, SQL_PASSWORD: password } = process.env;
const FAMILIES = { postgres: "postgres", postgresql: "postgres", mysql: "mysql", mariadb: "mysql", oracle: "oracle" };
const DRIVERS = { mysql: "mysql2", oracle: "oracledb" };
const OWN_TABLES = ["item", "exact", "keyed", "CAMEL_MESSAGEPROCESSED", "serai_outbox"];

const family = FAMILIES[/^(?:jdbc:)?(\w+):/.exec(given)?.[1]];
if (!family) throw new Error("Set SQL_URL to the URL of a PostgreSQL, MySQL or Oracle database with an empty schema.");

describe(`the ${family} database of SQL_URL`, () => {
  let box;
  let wasEmpty = false;
  before(async () => {
    const url = family === "oracle" ? `${given}${given.includes("?") ? "&" : "?"}lowerCaseColumns=true` : given;
    box = await startContainer();
    if (DRIVERS[family]) copyDriver(box.home, DRIVERS[family]);
    await box.container.deploy.sync();
    await box.container.config.set("datasource-db", { url, user, password, maxConnections: "5" });
    const tables = JSON.parse(await box.exec("jdbc:tables db --json"));
    if (tables.length > 0)
      throw new Error(`This suite drops tables, and the schema has some, such as ${tables[0].name}.`);
    wasEmpty = true;
  });
  after(async () => {
    if (wasEmpty) for (const table of OWN_TABLES) await dropTable(sourceIn(box), table);
    await box?.stop();
  });

  describe("like every database", () => behavesLikeADatabase(() => box, family));
});
