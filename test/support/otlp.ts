import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { until } from "./index.ts";

const KINDS = [undefined, "internal", "server", "client", "producer", "consumer"];

function attributesOf(list = []) {
  return Object.fromEntries(
    list.map(({ key, value }) => [key, "intValue" in value ? Number(value.intValue) : Object.values(value)[0]]),
  );
}

function spansOf({ resourceSpans }) {
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans.flatMap(({ spans }) =>
      spans.map((span) => ({
        ...span,
        kind: KINDS[span.kind],
        failed: span.status?.code === 2,
        attributes: attributesOf(span.attributes),
        resource: attributesOf(resource.attributes),
      })),
    ),
  );
}

/**
 * An OTLP receiver on loopback. It keeps every request, and reads the spans of those in JSON. `env` points a container
 * at it.
 */
export async function startReceiver() {
  const requests = [];
  const spans = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    const body = await buffer(request);
    requests.push({ url, headers, body });
    if (headers["content-type"] === "application/json") spans.push(...spansOf(JSON.parse(body.toString())));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  // The variables of whoever runs the tests must not send spans anywhere else.
  const inherited = Object.keys(process.env).filter((name) => name.startsWith("OTEL_"));
  return {
    requests,
    spans,
    env: { ...Object.fromEntries(inherited.map((name) => [name, undefined])), OTEL_EXPORTER_OTLP_ENDPOINT: url },
    /** The spans of a trace, once there are so many. */
    async trace(traceId, count) {
      const own = () => spans.filter((span) => span.traceId === traceId);
      await until(() => own().length >= count, `${count} spans of the trace ${traceId}`).catch((error) => {
        throw new Error(`${error.message} There are: ${own().map(({ name }) => name)}`);
      });
      return own();
    },
    stop() {
      server.closeAllConnections();
      return once(server.close(), "close");
    },
  };
}
