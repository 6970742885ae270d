import { readFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { command, duration, flag, integer, list, Problem, text, type BundleContext, type Command } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { toText, type CamelAdmin, type Failure, type Snapshot } from "caravanserai/camel-core";
import { contextArgument, routeArgument, selectContexts, selectNamed, selectorOf, selectRoutes } from "./select.ts";
import { follow } from "./trace.ts";
import { snapshotLines } from "./views.ts";

const MAX_TESTED_STEPS = 1000;
/** Steps that failed are still kept past that limit. */
const MAX_LATE_FAILURES = 20;
const SOURCES_THAT_REPLY = /^(jetty|netty4?-http|undertow|servlet|platform-http|restlet|rest):/;

function readHeaders(words: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    words.map((word) => {
      const [, name, value] = /^([^=\s]+)=([^]*)$/.exec(word) ?? [];
      if (name !== undefined) return [name, value!];
      throw new Problem("OPTION_INVALID", {
        message: `A header is written NAME=VALUE, not "${word}".`,
        hint: "Put quotes around a body that holds spaces.",
      });
    }),
  );
}

/** The route has done its work by now, so a reply such as a zip file must not make the command fail. */
function shownText(value: unknown): string {
  try {
    return toText(value);
  } catch (error) {
    if (error instanceof Problem && error.code === "TEXT_MALFORMED") return "[bytes that are not text]";
    throw error;
  }
}

function mentions({ headers, body, error, correlationId, exchangeId }: Snapshot, word: string | undefined): boolean {
  return (
    word === undefined ||
    [body, error, correlationId, exchangeId, ...Object.values(headers)].some((value) => value?.includes(word))
  );
}

function renderFailure(failure: Failure, verbose: boolean): string {
  const { time, routeId, stepId, outcome, exchangeId, errorType, error, stack } = failure;
  if (!verbose)
    return `${new Date(time).toISOString()} ${routeId}/${stepId} ${exchangeId} ${outcome}: ${errorType}: ${error.split("\n")[0]}`;
  return [...snapshotLines(failure), `  Outcome: ${outcome}`, ...(stack ? [stack.replaceAll(/^/gm, "  ")] : [])].join(
    "\n",
  );
}

export function exchangeCommands(admin: CamelAdmin, ctx: BundleContext): Command[] {
  const scope = { route: routeArgument(admin), context: contextArgument(admin) };
  const grep = text({ doc: "Only exchanges with this text in their id, body, headers or error.", short: "g" });
  return [
    command({
      name: "camel:context-inflight",
      aliases: ["camel:inflight"],
      summary: "Lists the exchanges that are in flight, and the step that each is at.",
      role: "viewer",
      arguments: { context: scope.context, route: scope.route },
      options: {
        limit: integer({ doc: "At most this many.", short: "l", min: 1 }),
        sort: flag({ doc: "The longest running first.", short: "s" }),
      },
      run({ limit, sort, ...names }) {
        const routes = selectRoutes(admin, names);
        const rows = admin.inflight().filter((row) => {
          return routes.some(
            ({ contextId, id }) => contextId === row.contextId && (id === row.routeId || id === row.fromRouteId),
          );
        });
        return (sort ? rows.toSorted((one, other) => other.elapsed - one.elapsed) : rows).slice(0, limit).map((row) => {
          const { exchangeId, fromRouteId: fromRoute, contextId: context, routeId: route, stepId: node } = row;
          return { exchangeId, fromRoute, context, route, node, elapsedMs: Math.round(row.elapsed) };
        });
      },
    }),
    command({
      name: "camel:send",
      summary: "Sends a message to an endpoint and shows the reply.",
      arguments: {
        uri: text({
          doc: "The endpoint, such as direct:orders.",
          required: true,
          complete: () => admin.contexts().flatMap(({ endpoints }) => endpoints),
        }),
        body: text({ doc: "The body. Leave it out with --file, or after a pipe." }),
        headers: list({ doc: "Headers, each as NAME=VALUE." }),
      },
      options: {
        file: text({ doc: "Sends this file's content, with its name in CamelFileName.", short: "f" }),
        oneWay: flag({ doc: "Asks for no reply. This is the default for queues; see --reply.", short: "o" }),
        reply: flag({ doc: "Waits for a reply from a queue too.", short: "r" }),
        context: text({
          ...contextArgument(admin),
          doc: "Sends as this context would, with its beans and placeholders.",
          short: "c",
        }),
        verbose: flag({ doc: "Shows the reply's headers too.", short: "v" }),
      },
      confidential: ({ body, headers }) => [body, ...headers],
      async run({ uri, body, headers, file, oneWay, reply, context }, call) {
        const piped: string[] = [];
        for await (const line of call.input ?? []) piped.push(line);
        const content = file === undefined ? call.input && piped.join("\n") : await readFile(resolve(call.cwd, file));
        const given = readHeaders(content === undefined || body === undefined ? headers : [body, ...headers]);
        const pattern =
          oneWay || (!reply && /^(jms|activemq|amqp|rabbitmq|mqtt|paho|seda|vm):/.test(uri)) ? "InOnly" : "InOut";
        const contextId = context === undefined ? undefined : selectContexts(admin, context)[0]!.id;
        const answer = await admin.send(
          uri,
          { body: content ?? body, headers: { ...(file && { CamelFileName: basename(file) }), ...given } },
          { contextId, pattern },
        );
        const texts = Object.entries(answer.headers).map(([name, value]) => [name, shownText(value)] as const);
        return {
          pattern,
          body: answer.body === undefined || answer.body === null ? null : shownText(answer.body),
          headers: Object.fromEntries(texts),
        };
      },
      render({ pattern, body, headers }, { uri, verbose }) {
        if (pattern === "InOnly") return `Sent to ${uri}`;
        return [
          ...(verbose ? [...Object.entries(headers).map(([name, value]) => `${name}: ${value}`), ""] : []),
          body ?? "",
        ].join("\n");
      },
    }),
    command({
      name: "camel:route-test",
      summary: "Runs a message through a route, whatever its source, and shows each step. The steps act for real.",
      arguments: {
        route: text({ ...scope.route, required: true }),
        body: text({ doc: "The body." }),
        headers: list({ doc: "Headers, each as NAME=VALUE." }),
      },
      options: {
        context: text({ ...scope.context, short: "c" }),
        reply: flag({
          doc: "Asks for a reply, so queues are asked for one too. This is the default where the source is HTTP.",
          short: "r",
        }),
      },
      confidential: ({ body, headers }) => [body, ...headers],
      async run({ body, headers, reply, ...names }) {
        const routes = selectNamed(admin, names);
        if (routes.length !== 1)
          throw new Problem("ROUTE_UNKNOWN", {
            message: `${routes.length} routes match "${names.route}".`,
            hint: "Name one.",
          });
        const steps: Snapshot[] = [];
        let skipped = 0;
        const keep = (step: Snapshot): void => {
          const room = MAX_TESTED_STEPS + (step.error === undefined ? 0 : MAX_LATE_FAILURES);
          if (steps.length < room) steps.push(step);
          else skipped++;
        };
        const pattern = reply || SOURCES_THAT_REPLY.test(routes[0]!.from) ? "InOut" : "InOnly";
        const entered = admin.enter(selectorOf(routes[0]!), { body, headers: readHeaders(headers) }, pattern, keep);
        const error = await entered.then(
          () => undefined,
          (failure: unknown) => {
            if (steps.length === 0) throw failure;
            return messageOf(failure);
          },
        );
        return { steps, skipped, error };
      },
      render: ({ steps, skipped, error }) =>
        [
          ...steps.flatMap(snapshotLines),
          ...(skipped ? [`(${skipped} more steps)`] : []),
          error === undefined
            ? `Completed${steps.some((step) => step.error) ? ", after a failure that was handled" : ""}.`
            : `Failed: ${error}`,
        ].join("\n"),
    }),
    command({
      name: "camel:trace",
      summary: "Shows each step's headers and body as messages pass, until Ctrl-C.",
      role: "operator",
      arguments: scope,
      options: {
        count: integer({ doc: "Ends after so many steps.", short: "n", min: 1 }),
        for: duration({ doc: "Ends after this time." }),
        grep,
      },
      run(values, call) {
        const selectors =
          values.route === undefined && values.context === undefined
            ? [{}]
            : selectRoutes(admin, values).map(selectorOf);
        const signal = AbortSignal.any([
          call.signal,
          ctx.signal,
          ...(values.for === undefined ? [] : [AbortSignal.timeout(values.for)]),
        ]);
        return limited(
          follow(admin, selectors, (snapshot) => mentions(snapshot, values.grep), signal),
          values.count,
        );
      },
      render: (traced) =>
        [...(traced.skipped ? [`(${traced.skipped} steps passed unseen)`] : []), ...snapshotLines(traced)].join("\n"),
    }),
    command({
      name: "camel:failures",
      aliases: ["camel:failure-list"],
      summary: "Lists the latest exchanges that failed, were dead-lettered, had a failure handled, or met an outage.",
      role: "operator",
      arguments: scope,
      options: {
        count: integer({ doc: "Only the last so many.", short: "n", min: 1, default: 20 }),
        verbose: flag({ doc: "With headers, body and stack trace.", short: "v" }),
        grep,
      },
      run(values) {
        // A failure outlives its route, so a name is not checked against those that run.
        const failures = admin
          .failures({ routeId: values.route, contextId: values.context })
          .filter((failure) => mentions(failure, values.grep));
        if (failures.length === 0) selectRoutes(admin, values);
        return failures.slice(-values.count);
      },
      render: (failures, { verbose }) =>
        failures.map((failure) => renderFailure(failure, verbose)).join(verbose ? "\n\n" : "\n") ||
        "No exchange has failed.",
    }),
  ];
}

async function* limited<Item>(items: AsyncIterable<Item>, count = Infinity): AsyncGenerator<Item> {
  let left = count;
  for await (const item of items) {
    yield item;
    if (--left === 0) return;
  }
}
