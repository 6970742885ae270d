import { Command, command, flag, list, Problem, text, type Services } from "caravanserai";
import type { Parking, ParkedFile } from "./parking.ts";

export interface ParkingPlace {
  readonly parking: Parking;
  /** While its server cannot be reached, those that were last seen. */
  parked(): Promise<readonly ParkedFile[]>;
  /** Brings the count in `bundle:diag` up to date. */
  recount(): Promise<void>;
}

/** Of the endpoints that are reading now, on any store. */
export const parkingPlaces = new Set<ParkingPlace>();

async function everyParked(route: string | undefined): Promise<{ file: ParkedFile; place: ParkingPlace }[]> {
  const lists = await Promise.all(
    [...parkingPlaces].map(async (place) => (await place.parked()).map((file) => ({ file, place }))),
  );
  // Routes may share a folder.
  const distinct = new Map(lists.flat().map((item) => [item.file.id, item]));
  return [...distinct.values()]
    .filter(({ file }) => route === undefined || file.route === route)
    .sort((a, b) => a.file.parkedAt.localeCompare(b.file.parkedAt));
}

const route = text({ short: "r", doc: "Only the files of this route." });

const parked = command({
  name: "file:parked",
  summary: "Lists the files that running routes have given up on, and why.",
  role: "viewer",
  options: { route },
  run: async (values) => (await everyParked(values.route)).map(({ file }) => file),
  render: (files) =>
    files
      .map(
        (
          file,
        ) => `${file.id}  ${file.name}  (route ${file.route}, ${file.attempts} ${file.attempts === 1 ? "try" : "tries"}, ${file.parkedAt})
  ${file.reason}
  kept at ${file.location}`,
      )
      .join("\n") || "No file is parked.",
});

const replay = command({
  name: "file:replay",
  summary: "Puts parked files back, to be read again.",
  role: "operator",
  arguments: { files: list({ doc: "Ids or names, as file:parked shows them." }) },
  options: { all: flag({ short: "a", doc: "Every parked file." }), route },
  async run(values) {
    const candidates = await everyParked(values.route);
    const isNamed = (word: string, file: ParkedFile): boolean => file.id === word || file.name === word;
    const unknown = values.files.find((word) => !candidates.some(({ file }) => isNamed(word, file)));
    if (unknown !== undefined || (values.files.length === 0 && !values.all)) {
      const message =
        unknown === undefined ? "Name the files to replay, or give --all." : `No parked file is called "${unknown}".`;
      throw new Problem("FILE_NOT_PARKED", { message, hint: "file:parked lists them." });
    }
    const chosen = candidates.filter(({ file }) => values.all || values.files.some((word) => isNamed(word, file)));
    try {
      for (const { file, place } of chosen) await place.parking.replay(file);
    } finally {
      await Promise.all([...parkingPlaces].map((place) => place.recount()));
    }
    return chosen.map(({ file }) => file.name);
  },
  render: (names) => names.map((name) => `Replaying ${name}`).join("\n") || "No file is parked.",
});

export function registerCommands(services: Services): void {
  for (const description of [parked, replay]) services.register(Command, description);
}
