// LISTEN and NOTIFY.
import { createHash } from "node:crypto";
import { Problem, text } from "caravanserai";
import { component, noEffect, NO_THREADS, permanent } from "caravanserai/camel-core";
import type { Component, Endpoint, RunningSite } from "caravanserai/camel-core";
import { databaseFor, dataSourceOf, lookUp } from "caravanserai/camel-sql";
import { quoteName, type DataSource, type DataSources } from "caravanserai/jdbc";
import type { Feeds, Reader } from "./feeds.ts";
import type { Arrival, Intake } from "./intake.ts";
import { RETRY_OPTIONS } from "./options.ts";

const LONGEST_CHANNEL = 63;
const LONGEST_PAYLOAD = 7999;

const OPTIONS = {
  datasource: text({
    doc: "A data source, such as #orders, in place of a server in the URI. The only one by default.",
  }),
  user: text({ doc: "The login on a server in the URI.", default: "postgres" }),
  pass: text({ doc: "Its password.", secret: true }),
  ...RETRY_OPTIONS,
};

type EventEndpoint = Endpoint<typeof OPTIONS>;

interface Address {
  readonly channel: string;
  /** Absent where a data source is meant. */
  readonly url: string | undefined;
}

function addressOf({ path, options, written }: EventEndpoint): Address {
  const parts = path.split("/");
  const channel = parts.pop()!;
  const database = parts.pop();
  const hint = "Write pgevent:CHANNEL?datasource=#NAME, or pgevent:HOST:PORT/DATABASE/CHANNEL.";
  if (channel === "" || Buffer.byteLength(channel) > LONGEST_CHANNEL || parts.length > 1)
    throw new Problem("OPTION_INVALID", {
      message: `pgevent: needs a channel of 1 to ${LONGEST_CHANNEL} bytes.`,
      hint,
    });
  if (database && options.datasource === undefined)
    return { channel, url: `postgres://${parts[0] || "localhost"}/${database}` };
  if (written.has("user") || written.has("pass"))
    throw new Problem("OPTION_INVALID", { message: "A data source has its own login: drop user and pass.", hint });
  return { channel, url: undefined };
}

function notification(channel: string, payload: string): Arrival {
  return {
    name: `A notification on ${channel}`,
    bytes: payload.length,
    get key() {
      return createHash("sha256").update(payload).digest("base64url");
    },
    open(headers) {
      headers.set("channel", channel);
      return payload;
    },
  };
}

function listener(channel: string, intake: Intake): Reader {
  const unfinished = new Set<Arrival>();
  let ended = false;
  return {
    async begin(link) {
      link.onNotification((_channel, payload) => {
        if (ended) return;
        const arrival = notification(channel, payload);
        unfinished.add(arrival);
        intake.add(arrival, () => unfinished.delete(arrival));
      });
      await link.query(`listen ${quoteName(channel)}`);
      intake.readFrom(link);
    },
    async end() {
      ended = true;
      await intake.close();
      // The server will not send these again.
      for (const arrival of unfinished) intake.park(arrival, "Its route stopped before it was done.", () => undefined);
      await intake.parked();
    },
  };
}

export function pgevent(feeds: Feeds, sources: DataSources): Component {
  async function sourceOf(endpoint: EventEndpoint, site: RunningSite): Promise<DataSource> {
    const { url } = addressOf(endpoint);
    const { datasource, user, pass } = endpoint.options;
    if (url === undefined) return dataSourceOf(site, datasource);
    const settings = Object.entries({ url, user, ...(pass !== undefined && { password: pass }) });
    return sources.open(`pgevent:${endpoint.path}`, settings, site);
  }

  return component({
    schemes: ["pgevent"],
    summary: "Sends PostgreSQL notifications, and listens for them.",
    syntax: "pgevent:host:port/database/channel",
    pathParameters: "host:port/database/channel",
    keepsBody: true,
    options: OPTIONS,
    omitted: [
      noEffect(NO_THREADS, "workerPool workerPoolCoreSize workerPoolMaxSize"),
      noEffect("It connects again at once, and then with a growing pause of up to 5 s.", "reconnectDelay"),
    ],
    async prepare(endpoint, site) {
      if (addressOf(endpoint).url === undefined) await lookUp(site, endpoint.options.datasource);
    },
    async consume(endpoint, inlet) {
      const { channel } = addressOf(endpoint);
      const source = await sourceOf(endpoint, inlet);
      const origin = `The channel ${channel} of ${source.url}`;
      return feeds.consume(inlet, {
        ...endpoint.options,
        kind: "notification",
        origin,
        key: `${origin} ${inlet.routeAddress.address}`,
        settings: channel,
        source,
        linkKind: "plain",
        reader: (intake) => listener(channel, intake),
      });
    },
    async produce(endpoint, site) {
      const { channel } = addressOf(endpoint);
      const source = await sourceOf(endpoint, site);
      if ((await source.ready()).family !== "postgres")
        throw new Problem("SERVER_UNSUITABLE", { message: `${source.url} is not PostgreSQL.` });
      return (x) => {
        const payload = x.text();
        const bytes = Buffer.byteLength(payload);
        if (bytes <= LONGEST_PAYLOAD) return databaseFor(x, source).query("select pg_notify(?, ?)", [channel, payload]);
        const message = `The body has ${bytes} bytes, and a notification holds ${LONGEST_PAYLOAD}.`;
        throw permanent(new Problem("LIMIT_EXCEEDED", { message, hint: "Store it in a table, and send its key." }));
      };
    },
  });
}
