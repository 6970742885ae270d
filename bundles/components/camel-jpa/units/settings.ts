// The properties of a persistence unit, in the spellings of JPA, Hibernate, OpenJPA and EclipseLink.
import { Problem, type Place } from "caravanserai";
import { serviceNameIn } from "caravanserai/camel-sql";

export interface UnitSettings {
  /** The name of a data source of the container. */
  readonly jndiName?: string | undefined;
  readonly url?: string;
  readonly user?: string;
  readonly password?: string;
  readonly defaultSchema?: string;
  /** `create` adds what is missing, and never drops. */
  readonly schemaAction?: "none" | "validate" | "create";
}

export type Report = (problem: Problem) => void;

const STANDARD = String.raw`(?:javax|jakarta)\.persistence`;
const pattern = (...choices: string[]): RegExp => new RegExp(`^(?:${choices.join("|")})$`, "i");
const connection = (jpa: string, hibernate: string, openJpa: string): RegExp =>
  pattern(
    `(?:${STANDARD}|eclipselink)\\.jdbc\\.${jpa}`,
    `hibernate\\.connection\\.${hibernate}`,
    `openjpa\\.Connection${openJpa}`,
  );

const TEXTS = {
  url: connection("url", "url", "URL"),
  user: connection("user", "username", "UserName"),
  password: connection("password", "password", "Password"),
  defaultSchema: pattern("hibernate.default_schema", "openjpa.jdbc.Schema"),
};
const JNDI = pattern(`${STANDARD}.(?:nonJ|j)taDataSource`, "hibernate.connection.datasource");
const SCHEMA_ACTION = pattern(
  "hibernate.hbm2ddl.auto",
  `${STANDARD}.schema-generation.database.action`,
  "openjpa.jdbc.SynchronizeMappings",
  "eclipselink.ddl-generation",
);
/** The URL tells the driver and the dialect. */
const IMPLIED = [
  connection("driver", "driver_class", "DriverName"),
  pattern("hibernate.dialect", "openjpa.jdbc.DBDictionary", "eclipselink.target-database"),
];
/** Logs, pools, caches, batching and Java's own machinery. */
const TUNING = new RegExp(
  String.raw`^(?:hibernate\.(?:(?:show|format|highlight)_sql|use_sql_comments|generate_statistics|c3p0|hikari|cache|archive|transaction|temp|bytecode` +
    String.raw`|jdbc\.(?:batch|fetch|lob|use_)|order_|max_fetch|default_batch|current_session|connection\.(?:pool_size|provider_class|autocommit|release_mode))` +
    String.raw`|openjpa\.(?:Log|Multithreaded|Runtime|Dynamic|\w*Cache|RemoteCommit|ConnectionFactory(?:Properties|Mode)|TransactionMode|ManagedRuntime)` +
    String.raw`|eclipselink\.(?:logging|weaving|cache|target-server|connection-pool|jdbc\.batch))`,
  "i",
);

function schemaAction(
  name: string,
  value: string,
  at: Place | undefined,
  report: Report,
): UnitSettings["schemaAction"] {
  if (/^(?:none|false|)$/.test(value)) return "none";
  if (value === "validate") return "validate";
  const drops = /drop|deleteTableContents/i.test(value) || (value === "create" && name.startsWith("hibernate."));
  if (!/^(?:update|create|drop-and-create|buildSchema|true)/.test(value)) {
    const hint = "Tables are created or validated, and never dropped.";
    throw new Problem("OPTION_INVALID", { at, message: `${name} cannot be "${value}".`, hint });
  }
  if (drops) {
    const message = `With ${name}=${value}, missing tables are created, but none is dropped or emptied: a redeploy would lose its rows.`;
    report(new Problem("NO_EFFECT", { at, message, severity: "warning", hint: "Drop tables with jdbc:execute." }));
  }
  return "create";
}

export function readSettings(
  properties: Iterable<readonly [name: string, value: string]>,
  at: Place | undefined,
  report: Report,
): UnitSettings {
  const settings: { -readonly [K in keyof UnitSettings]: UnitSettings[K] } = {};
  const tuning: string[] = [];
  for (const [name, value] of properties) {
    const key = (Object.keys(TEXTS) as (keyof typeof TEXTS)[]).find((candidate) => TEXTS[candidate].test(name));
    if (key) settings[key] = value;
    else if (JNDI.test(name)) settings.jndiName = serviceNameIn(value);
    else if (SCHEMA_ACTION.test(name)) settings.schemaAction = schemaAction(name, value.trim(), at, report);
    else if (TUNING.test(name)) tuning.push(name);
    else if (!IMPLIED.some((implied) => implied.test(name))) {
      const hint = "Names, types and ids come from the layouts, and scripts belong in db/migration.";
      throw new Problem("OPTION_UNSUPPORTED", { at, message: `The property ${name} is not supported.`, hint });
    }
  }
  const message = `These tune Java's provider, and have no effect here: ${tuning.join(", ")}.`;
  if (tuning.length > 0) report(new Problem("NO_EFFECT", { at, message, severity: "warning" }));
  return settings;
}
