import { command, Problem, text, type Command } from "caravanserai";
import type { Broker } from "caravanserai/activemq-broker";
import type { ConnectorSet } from "./connector-set.ts";

export function connectorCommands(connectors: ConnectorSet, broker: Broker): Command[] {
  return [
    command({
      name: "activemq:connectors",
      summary: "Lists the broker's connectors, and why any is not open.",
      role: "viewer",
      async run() {
        await connectors.idle();
        return connectors.list().map(({ name, uri, port, state, connections, reason }) => ({
          name,
          uri: uri.replace(/:0$/, `:${port}`),
          state,
          connections,
          reason,
        }));
      },
    }),
    command({
      name: "activemq:connections",
      summary: "Lists the clients that are connected to the broker.",
      role: "viewer",
      run() {
        const clientIds = new Map(broker.admin.connections().map((one) => [one.remoteAddress, one.clientId]));
        return connectors.clients().map(({ remote, connector, protocol, identity, since, wire }) => ({
          remote,
          connector,
          protocol: protocol?.name ?? "",
          clientId: clientIds.get(remote) ?? wire?.clientName ?? "",
          user: identity?.name ?? "",
          since: new Date(since).toISOString(),
          slow: wire?.full ?? false,
        }));
      },
    }),
    command({
      name: "activemq:disconnect",
      summary: "Closes a client's connection.",
      role: "operator",
      arguments: {
        remote: text({
          required: true,
          doc: "Its address and port.",
          complete: () => connectors.clients().map(({ remote }) => remote),
        }),
      },
      run({ remote }) {
        const client = connectors.clients().find((candidate) => candidate.remote === remote);
        if (!client)
          throw new Problem("OPTION_INVALID", {
            message: `No client is connected from ${remote}.`,
            hint: "activemq:connections lists them.",
          });
        client.close(new Problem("CONNECTOR_CLOSED", { message: "An operator closed this connection." }));
      },
    }),
  ];
}
