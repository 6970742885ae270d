// The parked list's files, by their names.
import { Command, command, flag, list, Problem, text, type Services } from "caravanserai";
import { actOnParked, everyParked, type Parked } from "caravanserai/delivery";
import type { ParkedFile } from "./parking.ts";

const route = text({ short: "r", doc: "Only the files of this route." });

async function parkedFilesOf(services: Services, routeId: string | undefined): Promise<Parked[]> {
  const files: Parked[] = [];
  for await (const parked of everyParked(services, "file")) {
    if (routeId === undefined || parked.item.route === routeId) files.push(parked);
  }
  return files.sort((a, b) => a.item.parkedAt - b.item.parkedAt);
}

function describe({ item }: Parked): ParkedFile {
  const { id, name, route: routeId = "", tries: attempts = 1, cause: reason, location = "" } = item;
  return { id, name, route: routeId, attempts, parkedAt: new Date(item.parkedAt).toISOString(), reason, location };
}

function render(file: ParkedFile): string {
  const tries = `${file.attempts} ${file.attempts === 1 ? "try" : "tries"}`;
  const head = `${file.id}  ${file.name}  (route ${file.route}, ${tries}, ${file.parkedAt})`;
  return `${head}\n  ${file.reason}\n  kept at ${file.location}`;
}

function notParked(message: string): Problem {
  return new Problem("FILE_NOT_PARKED", { message, hint: "file:parked lists them." });
}

export function registerCommands(services: Services): void {
  const parked = command({
    name: "file:parked",
    summary: "Lists the files that routes have given up on, and why.",
    role: "viewer",
    options: { route },
    run: async (values) => (await parkedFilesOf(services, values.route)).map(describe),
    render: (files) => files.map(render).join("\n") || "No file is parked.",
  });

  const replay = command({
    name: "file:replay",
    summary: "Puts parked files back, to be read again.",
    role: "operator",
    arguments: { files: list({ doc: "Ids or names, as file:parked shows them." }) },
    options: { all: flag({ short: "a", doc: "Every parked file." }), route },
    async run({ files: words, all, route: routeId }) {
      if (words.length === 0 && !all) throw notParked("Name the files to replay, or give --all.");
      const candidates = await parkedFilesOf(services, routeId);
      const isNamed = (word: string, { item }: Parked): boolean => item.id === word || item.name === word;
      const unknown = words.find((word) => !candidates.some((file) => isNamed(word, file)));
      if (unknown !== undefined) throw notParked(`No parked file is called "${unknown}".`);
      const chosen = candidates.filter((file) => all || words.some((word) => isNamed(word, file)));
      await actOnParked("replay", chosen);
      return chosen.map(({ item }) => item.name);
    },
    render: (names) => names.map((name) => `Replaying ${name}`).join("\n") || "No file is parked.",
  });

  for (const description of [parked, replay]) services.register(Command, description);
}
