import { command, flag, integer, list, Problem, text, type Command, type Services } from "caravanserai";
import { LONGEST_BODY, readMending, shownValue, whyFixed } from "./parked-mending.ts";
import {
  actOnParked,
  everyParked,
  idOf,
  withParked,
  type Parked,
  type ParkedContent,
  type ParkedItem,
} from "./parked.ts";
import { isSteeringHeader } from "./steering.ts";

const LONGEST_CAUSE_IN_A_LIST = 120;

const FILTERS = {
  kind: text({ short: "k", doc: "Only this kind, such as `message`, `file`, `row` or `group`." }),
  except: list({ short: "x", doc: "Not these kinds." }),
  route: text({ short: "r", doc: "Only those of this route." }),
  origin: text({ short: "o", doc: "Only those from this origin, named whole or by its last part." }),
  match: text({
    short: "m",
    doc: "Only those whose name, origin, route or cause holds this text, in any letter case; or the one with this id.",
  }),
};

const ACTIONS = [
  ["replay", "Gives parked things back to their routes, with a fresh count of tries.", "Replaying"],
  ["discard", "Drops parked things for good.", "Discarded"],
] as const;

interface Filter {
  readonly kind?: string | undefined;
  readonly except?: readonly string[];
  readonly route?: string | undefined;
  readonly origin?: string | undefined;
  readonly match?: string | undefined;
}

function describe(parked: Parked): { id: string; parkedAt: string } & Omit<ParkedItem, "id" | "parkedAt"> {
  const { name, origin, route, tries, parkedAt, cause, location } = parked.item;
  return { id: idOf(parked), name, origin, route, tries, parkedAt: new Date(parkedAt).toISOString(), cause, location };
}

/** `queue://invoices` must not take in `queue://invoices.eu`. A topic takes in its subscriptions. */
function isFrom(origin: string, wanted: string): boolean {
  const names = [origin, origin.split(" for ", 1)[0]!];
  return names.some((name) => name === wanted || name.endsWith(`/${wanted}`) || name.endsWith(`:${wanted}`));
}

function nothing({ kind, except = [], route, origin, match }: Filter): string {
  const isFiltered = except.length > 0 || [kind, route, origin, match].some((given) => given !== undefined);
  return isFiltered ? "Nothing parked matches." : "Nothing is parked.";
}

function passes(parked: Parked, filter: Filter): boolean {
  const { name, origin, route, cause } = parked.item;
  if (filter.route !== undefined && route !== filter.route) return false;
  if (filter.origin !== undefined && !isFrom(origin, filter.origin)) return false;
  if (filter.match === idOf(parked)) return true;
  const wanted = filter.match?.toLowerCase();
  return wanted === undefined || [name, origin, route, cause].some((field) => field?.toLowerCase().includes(wanted));
}

async function* matching(services: Services, filter: Filter): AsyncIterable<Parked> {
  for await (const parked of everyParked(services, filter.kind, filter.except)) {
    if (passes(parked, filter)) yield parked;
  }
}

function unknown(message: string): Problem {
  return new Problem("PARKED_UNKNOWN", { message, hint: "parked:list shows what is parked." });
}

async function named(services: Services, ids: readonly string[], filter: Filter): Promise<Parked[]> {
  const missing = new Set(ids);
  const found: Parked[] = [];
  const kinds = new Set(ids.map((id) => id.split(":", 1)[0]));
  const kind = filter.kind ?? (kinds.size === 1 ? [...kinds][0] : undefined);
  for await (const parked of matching(services, { ...filter, kind })) {
    if (missing.delete(idOf(parked))) found.push(parked);
    if (missing.size === 0) return found;
  }
  throw unknown(`Nothing parked has the id "${[...missing][0]}".`);
}

async function chosen(services: Services, ids: readonly string[], all: boolean, filter: Filter): Promise<Parked[]> {
  if (all === ids.length > 0) throw unknown("Give either ids or --all. With a filter, --all means all that match it.");
  if (!all) return named(services, ids, filter);
  const found: Parked[] = [];
  for await (const parked of matching(services, filter)) found.push(parked);
  return found.sort((a, b) => a.item.parkedAt - b.item.parkedAt);
}

/** The others are acted on although one fails, which the error of that one does not say. */
async function withAccount(error: unknown, services: Services, things: readonly Parked[]): Promise<unknown> {
  if (things.length < 2 || !(error instanceof Problem) || error.code === "PARKED_BUSY") return error;
  const ids = new Set(things.map(idOf));
  let left = 0;
  for await (const parked of matching(services, {})) if (ids.has(idOf(parked))) left++;
  const message = `Done for ${ids.size - left} of ${ids.size}; ${left} still parked. ${error.message}`;
  return new Problem(error.code, { message, hint: error.hint });
}

async function contentOf({ source, item }: Parked): Promise<ParkedContent> {
  return (await source.content?.(item.id)) ?? {};
}

function shortened(value: string, longest: number): string {
  return value.length > longest ? `${value.slice(0, longest)}…` : value;
}

function listCommand(services: Services): Command {
  return command({
    name: "parked:list",
    summary: "Lists what has been given up on, from every source, with its origin and cause.",
    role: "viewer",
    options: { ...FILTERS, limit: integer({ short: "n", default: 1000, min: 1, doc: "The most to list." }) },
    async run({ limit, ...filter }) {
      const rows = [];
      for await (const parked of matching(services, filter)) {
        rows.push(describe(parked));
        if (rows.length === limit) break;
      }
      return rows.sort((a, b) => a.parkedAt.localeCompare(b.parkedAt));
    },
    render(rows, { limit, ...filter }) {
      const lines = rows.map(({ id, name, origin, route, parkedAt, cause }) => {
        const from = route === undefined ? origin : `${origin}, route ${route}`;
        const firstLine = shortened(cause.split("\n", 1)[0]!, LONGEST_CAUSE_IN_A_LIST);
        return `${id}  ${name}  (from ${from}, ${parkedAt})\n  ${firstLine}`;
      });
      if (rows.length === limit) lines.push(`There may be more than these ${limit}: raise --limit, or filter.`);
      return lines.join("\n") || nothing(filter);
    },
  });
}

function showCommand(services: Services): Command {
  return command({
    name: "parked:show",
    summary: "Shows one parked thing, with its whole cause and its content.",
    role: "operator",
    arguments: { id: text({ required: true, doc: "Its id, as parked:list shows it." }) },
    async run({ id }) {
      const [parked] = await named(services, [id], {});
      const content = await contentOf(parked!);
      const { headers = {}, body } = content;
      return {
        ...describe(parked!),
        fixed: whyFixed(parked!, content),
        headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, shownValue(value)])),
        body: body === undefined ? undefined : shortened(shownValue(body), LONGEST_BODY),
      };
    },
    render({ headers, body, fixed: _fixed, ...fields }) {
      const known = Object.entries(fields).filter(([, value]) => value !== undefined);
      const lines = known.map(([name, value]) => `${name}: ${value}`);
      for (const [name, value] of Object.entries(headers)) lines.push(`  ${name}: ${value}`);
      if (body !== undefined) lines.push("", body);
      return lines.join("\n");
    },
  });
}

function editCommand(services: Services): Command {
  return command({
    name: "parked:edit",
    summary: "Replays one parked thing with another body, or with other values in its headers.",
    role: "operator",
    arguments: {
      id: text({ required: true, doc: "Its id, as parked:list shows it." }),
      headers: list({ doc: "Headers to set, each as name=value." }),
    },
    options: { body: text({ short: "b", doc: "The whole new body; JSON where parked:show gives JSON." }) },
    confidential: ({ body, headers }) => [body, ...headers],
    async run({ id, ...written }, call) {
      // These steer components, which is why only an admin sends a test message.
      const steering = written.headers.find(isSteeringHeader);
      if (steering !== undefined) call.requireRole("admin", `Setting the header ${steering.split("=", 1)[0]}`);
      const [parked] = await named(services, [id], {});
      const mending = readMending(parked!, await contentOf(parked!), written);
      await withParked([parked!], () => parked!.source.replayMended!(parked!.item.id, mending));
      return { id, name: parked!.item.name };
    },
    render: ({ id, name }) => `Replaying ${id} (${name}) as edited`,
  });
}

export function parkedCommands(services: Services): Command[] {
  const changes = ACTIONS.map(([action, summary, done]) =>
    command({
      name: `parked:${action}`,
      summary,
      role: "operator",
      arguments: { ids: list({ doc: "Ids, as parked:list shows them." }) },
      options: { all: flag({ short: "a", doc: "Everything that the filters leave." }), ...FILTERS },
      async run({ ids, all, ...filter }) {
        const things = await chosen(services, ids, all, filter);
        await actOnParked(action, things).catch(async (error: unknown) => {
          throw await withAccount(error, services, things);
        });
        return things.map((parked) => ({ id: idOf(parked), name: parked.item.name }));
      },
      render: (things, filter) => things.map(({ id, name }) => `${done} ${id} (${name})`).join("\n") || nothing(filter),
    }),
  );
  return [listCommand(services), showCommand(services), editCommand(services), ...changes];
}
