import { randomBytes } from "node:crypto";
import { Problem, type BundleContext } from "caravanserai";
import { tracing, type Consumer, type Inlet, type Processor, type RunningSite } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import type { IClientOptions } from "mqtt";
import { MqttConnection } from "./connection.ts";
import { checkTopic, filtersOf, qosOf, serverOf, versionOf, type Qos, type Settings } from "./options.ts";
import { routeReceiver } from "./receiver.ts";
import { clientIdFor, formerFilters } from "./sessions.ts";

const TRACE_CONTEXT = ["traceparent", "tracestate"];

export interface Target {
  readonly scheme: string;
  readonly path: string;
  readonly settings: Settings;
}

export class Endpoints {
  readonly #ctx: BundleContext;
  readonly #connections = new Map<string, { readonly connection: MqttConnection; readonly fingerprint: string }>();

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    ctx.onStop(() => Promise.all([...this.#connections.values()].map(({ connection }) => connection.close())));
  }

  async consume(target: Target, inlet: Inlet): Promise<Consumer> {
    const { path, settings } = target;
    const filters = filtersOf(path, settings);
    const { host } = serverOf(settings);
    const inUse = (id: string): boolean =>
      this.#connections.get(`${host} ${id}`)?.connection.intake.receiver !== undefined;
    const clientId = settings.clientId ?? (await clientIdFor(inlet, filters, inUse));
    const connection = await this.#open(target, clientId, inlet);
    if (inUse(clientId))
      throw new Problem("CLIENT_ID_IN_USE", {
        message: `Another route consumes with the MQTT client id "${clientId}".`,
      });
    const former = await formerFilters(inlet, `${host} ${clientId}`, filters);
    const { intake } = connection;
    intake.receiver = routeReceiver(inlet, { broker: connection.label, filters, former });
    connection.inlet = inlet;
    connection.showState();
    inlet.scope.own("MQTT consumer", () => {
      connection.inlet = undefined;
      intake.backlog.pause();
      intake.receiver = undefined;
    });
    await connection.want(filters, qosOf(settings.qos), former);
    return { redelivers: true, resume: () => intake.backlog.resume(), pause: () => intake.backlog.pause() };
  }

  async produce(target: Target, site: RunningSite): Promise<Processor> {
    const { path, settings, scheme } = target;
    const connection = await this.#open(target, settings.clientId, site);
    const withProperties = versionOf(settings, scheme) === 5;
    const usualQos = qosOf(settings.qos);
    const usualTopic = settings.publishTopicName ?? path;
    const publish = (x: Exchange, topic: string): unknown => {
      const { headers } = x;
      const ownQos = headers.get("CamelPahoQos") ?? headers.get("CamelPahoMqtt5Qos");
      const qos = ownQos === undefined ? usualQos : qosOf(ownQos);
      const retain =
        String(headers.get("CamelPahoRetained") ?? headers.get("CamelPahoMqtt5Retained") ?? settings.retained) ===
        "true";
      const trace = withProperties
        ? TRACE_CONTEXT.filter((name) => headers.has(name)).map((name) => [name, String(headers.get(name))] as const)
        : [];
      return connection.publish(checkTopic(topic), Buffer.from(x.bytes()), {
        qos,
        retain,
        properties: trace.length > 0 ? { userProperties: Object.fromEntries(trace) } : undefined,
      });
    };
    return (x) => {
      const { headers } = x;
      const topic = String(
        headers.get("CamelPahoOverrideTopic") ??
          headers.get("CamelPahoMqtt5OverrideTopic") ??
          headers.get("CamelMQTTPublishTopic") ??
          usualTopic,
      );
      if (!tracing.tracer) return publish(x, topic);
      const message = { system: "mqtt", broker: connection.label, destination: topic, template: usualTopic };
      return tracing.tracer.send(x, message, () => publish(x, topic));
    };
  }

  /** Without a client id it is for sending only, and keeps no session. */
  async #open({ scheme, settings }: Target, clientId: string | undefined, site: RunningSite): Promise<MqttConnection> {
    const server = serverOf(settings);
    const clean = settings.cleanSession || clientId === undefined;
    const protocolVersion = versionOf(settings, scheme);
    const { customWebSocketHeaders } = settings;
    const headers = customWebSocketHeaders && (await site.bean<Record<string, string>>(customWebSocketHeaders))();
    const options: IClientOptions = {
      ...(headers && { wsOptions: { headers } }),
      clean,
      protocolVersion,
      protocolId: protocolVersion === 3 ? "MQIsdp" : "MQTT",
      username: settings.userName,
      password: settings.password,
      keepalive: settings.keepAliveInterval,
      connectTimeout: settings.connectionTimeout * 1000,
      properties:
        protocolVersion === 5 && !clean ? { sessionExpiryInterval: settings.sessionExpiryInterval } : undefined,
      will:
        settings.willTopic === undefined
          ? undefined
          : {
              topic: checkTopic(settings.willTopic),
              payload: Buffer.from(settings.willPayload),
              qos: settings.willQos as Qos,
              retain: settings.willRetained,
            },
    };
    const fingerprint = JSON.stringify([server, options]);
    const key = clientId === undefined ? fingerprint : `${server.host} ${clientId}`;
    // Two connections with one client id would cut each other off in turn.
    const rival = this.#connections.get(key);
    if (rival && rival.fingerprint !== fingerprint) {
      if (rival.connection.holders.size > 0)
        throw new Problem("CLIENT_ID_IN_USE", {
          message: `Another endpoint uses the MQTT client id "${clientId}" with other connection options.`,
        });
      await this.#closeUnused(key, rival.connection);
    }
    const connection =
      this.#connections.get(key)?.connection ??
      new MqttConnection(
        server,
        { ...options, clientId: clientId ?? `serai${randomBytes(9).toString("hex")}` },
        this.#ctx.log,
      );
    const holder = { ctx: site.ctx };
    this.#connections.set(key, { connection, fingerprint });
    connection.holders.add(holder);
    connection.showState();
    site.scope.own(`connection to ${connection.label}`, () => {
      connection.holders.delete(holder);
      site.ctx.setCondition(connection.label, undefined);
      connection.showState();
      this.#ctx.afterChange(() => this.#closeUnused(key, connection));
    });
    return connection;
  }

  async #closeUnused(key: string, connection: MqttConnection): Promise<void> {
    if (connection.holders.size > 0 || this.#connections.get(key)?.connection !== connection) return;
    this.#connections.delete(key);
    await connection.close();
  }
}
