import { resolve } from "node:path";
import { choice, configuration, duration, flag, integer, Problem, text, type Values } from "caravanserai";
import { oracleAddress } from "./dialects/oracle-url.ts";
import { serverAddress } from "./servers.ts";

export const OPTIONS = {
  url: text({
    doc: "postgres://HOST/DATABASE, mysql://HOST/DATABASE or pglite:FOLDER; a JDBC URL works too.",
    required: true,
    aliases: ["jdbcUrl"],
  }),
  user: text({ doc: "The login, unless the URL has one.", aliases: ["username"] }),
  password: text({ doc: "Its password.", secret: true }),
  maxConnections: integer({
    doc: "The most connections at once.",
    default: 10,
    min: 1,
    aliases: ["maxActive", "maxTotal", "maximumPoolSize", "maxPoolSize", "pool.maxTotal"],
  }),
  minConnections: integer({
    doc: "How many stay open however long they are idle.",
    default: 0,
    min: 0,
    aliases: ["minIdle", "minimumIdle", "minPoolSize"],
  }),
  idleTimeout: duration({
    doc: "When an idle connection is closed.",
    default: "5m",
    aliases: ["minEvictableIdleTimeMillis"],
  }),
  maxWait: duration({
    doc: "How long to wait for a free connection; 0 for no limit.",
    default: "30s",
    aliases: ["maxWaitMillis", "connectionTimeout"],
  }),
  connectTimeout: duration({ doc: "How long to wait for the database to accept a connection.", default: "10s" }),
  queryTimeout: duration({ doc: "When the database cancels a statement; 0 for never.", default: 0 }),
  dateOrder: choice(["DMY", "MDY"] as const, {
    doc: "How to read a date such as 04/03/2026. Without it, one that has two readings is refused.",
  }),
  joinInserts: flag({
    doc: "Sends plain INSERTs that are made at the same moment as one statement or transaction (PostgreSQL).",
    default: true,
  }),
  dataSourceName: text({ doc: "Its name, if not the one in the file's name.", aliases: ["osgi.jndi.service.name"] }),
  driverClassName: text({
    doc: "Accepted from Java's settings; the URL decides the driver.",
    aliases: ["driverClass", "driver", "osgi.jdbc.driver.name", "osgi.jdbc.driver.class"],
  }),
};

export type Settings = Values<typeof OPTIONS>;

export const CONFIGURATION = configuration({
  pid: "datasource",
  factory: true,
  summary: "A pool of connections to a database.",
  options: OPTIONS,
  check(values, at) {
    try {
      const url = normalUrl(values.url, "/");
      if (/^(postgres|postgresql|mysql|mariadb)$/.test(schemeOf(url))) serverAddress({ ...values, url });
      if (schemeOf(url) === "oracle") oracleAddress(url);
    } catch (error) {
      const { code, message, hint } = error as Problem;
      throw new Problem(code, { message, hint, at: at("url") });
    }
  },
});

export const KARAF_CONFIGURATION = configuration({
  pid: "org.ops4j.datasource",
  summary: "A data source as Karaf writes it.",
  options: {},
  open: true,
});

export function schemeOf(url: string): string {
  return url.slice(0, url.indexOf(":")).toLowerCase();
}

/** Drops `jdbc:`, and makes an embedded database's folder absolute. */
export function normalUrl(written: string, base: string): string {
  const url = written.trim().replace(/^jdbc:/i, "");
  if (!/^[a-z][\w+.-]*:./i.test(url)) {
    throw new Problem("OPTION_INVALID", {
      message: "The url of a data source starts with the kind of database.",
      hint: OPTIONS.url.doc,
    });
  }
  if (/\s#/.test(url))
    throw new Problem("OPTION_INVALID", {
      message: "The url of a data source ends in a comment.",
      hint: "Give the comment a line of its own.",
    });
  return schemeOf(url) === "pglite" ? `pglite:${resolve(base, url.replace(/^pglite:(?:\/\/)?/i, ""))}` : url;
}

export function withoutSecrets(url: string): string {
  if (schemeOf(url) === "oracle") return url.replace(/^(\w+:\w+:)(?:"[^"]*"|[^"@])*@/, "$1@").replace(/\?[^]*/, "");
  return url.replace(/\/\/[^?]*@/, "//").replace(/[?;][^]*/, "");
}
