import { isUtf8 } from "node:buffer";
import { inspect } from "node:util";
import { command, flag, integer, list, Problem, text, type Command, type Services } from "caravanserai";
import { actOnParked, everyParked, type Parked, type ParkedItem } from "./parked.ts";

const LONGEST_CAUSE_IN_A_LIST = 120;
const LONGEST_BODY = 64 * 1024;

const FILTERS = {
  kind: text({ short: "k", doc: "Only this kind, such as `message`, `file`, `row` or `group`." }),
  except: list({ short: "x", doc: "Not these kinds." }),
  route: text({ short: "r", doc: "Only those of this route." }),
  origin: text({ short: "o", doc: "Only those whose origin holds this text." }),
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
}

function idOf({ kind, item }: Parked): string {
  return `${kind}:${item.id}`;
}

function describe(parked: Parked): { id: string; parkedAt: string } & Omit<ParkedItem, "id" | "parkedAt"> {
  const { name, origin, route, tries, parkedAt, cause, location } = parked.item;
  return { id: idOf(parked), name, origin, route, tries, parkedAt: new Date(parkedAt).toISOString(), cause, location };
}

async function* matching(services: Services, { kind, except, route, origin = "" }: Filter): AsyncIterable<Parked> {
  for await (const parked of everyParked(services, kind, except)) {
    if ((route === undefined || parked.item.route === route) && parked.item.origin.includes(origin)) yield parked;
  }
}

function unknown(message: string): Problem {
  return new Problem("PARKED_UNKNOWN", { message, hint: "parked:list shows what is parked." });
}

async function named(services: Services, ids: readonly string[], filter: Filter): Promise<Parked[]> {
  const missing = new Set(ids);
  const found: Parked[] = [];
  for await (const parked of matching(services, filter)) {
    if (missing.delete(idOf(parked))) found.push(parked);
    if (missing.size === 0) return found;
  }
  throw unknown(`Nothing parked has the id "${[...missing][0]}".`);
}

async function chosen(services: Services, ids: readonly string[], all: boolean, filter: Filter): Promise<Parked[]> {
  if (all === ids.length > 0) throw unknown("Give either ids or --all.");
  if (!all) return named(services, ids, filter);
  const found: Parked[] = [];
  for await (const parked of matching(services, filter)) found.push(parked);
  return found.sort((a, b) => a.item.parkedAt - b.item.parkedAt);
}

function shownValue(value: unknown): string {
  if (typeof value === "string") return value;
  if (!Buffer.isBuffer(value)) return inspect(value, { depth: 4, breakLength: Infinity });
  // A cut in the middle of a character must not turn text into hexadecimal.
  const start = value.subarray(0, LONGEST_BODY + 1);
  return start.toString(isUtf8(value) ? "utf8" : "hex");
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
    render(rows, { limit }) {
      const lines = rows.map(({ id, name, origin, route, parkedAt, cause }) => {
        const from = route === undefined ? origin : `${origin}, route ${route}`;
        const firstLine = shortened(cause.split("\n", 1)[0]!, LONGEST_CAUSE_IN_A_LIST);
        return `${id}  ${name}  (from ${from}, ${parkedAt})\n  ${firstLine}`;
      });
      if (rows.length === limit) lines.push(`There may be more than these ${limit}: raise --limit, or filter.`);
      return lines.join("\n") || "Nothing is parked.";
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
      const { headers = {}, body } = (await parked!.source.content?.(parked!.item.id)) ?? {};
      return {
        ...describe(parked!),
        headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, shownValue(value)])),
        body: body === undefined ? undefined : shortened(shownValue(body), LONGEST_BODY),
      };
    },
    render({ headers, body, ...fields }) {
      const known = Object.entries(fields).filter(([, value]) => value !== undefined);
      const lines = known.map(([name, value]) => `${name}: ${value}`);
      for (const [name, value] of Object.entries(headers)) lines.push(`  ${name}: ${value}`);
      if (body !== undefined) lines.push("", body);
      return lines.join("\n");
    },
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
        await actOnParked(action, things);
        return things.map((parked) => ({ id: idOf(parked), name: parked.item.name }));
      },
      render: (things) => things.map(({ id, name }) => `${done} ${id} (${name})`).join("\n") || "Nothing is parked.",
    }),
  );
  return [listCommand(services), showCommand(services), ...changes];
}
