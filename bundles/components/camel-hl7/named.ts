// HAPI's getters, such as `getPID().getPatientName(0).getGivenName().getValue()`, for scripts that were written for it.
import { memoize } from "caravanserai/internal";
import { hl7Error } from "./errors.ts";
import { FIELD_NAMES } from "./field-names.ts";

interface Message {
  get(path: string): string | null;
  set(path: string, value: unknown): unknown;
  count(segment: string): number;
  written(segment: string, occurrence: number, field: number, ...inner: number[]): string;
  repetitions(segment: string, occurrence: number, field: number): number;
}

interface Field {
  readonly name: string;
  /** Absent for plain text. */
  readonly type: string | undefined;
  readonly repeats: boolean;
}

interface Place {
  readonly message: Message;
  readonly segment: string;
  readonly occurrence: number;
  /** The field from 1, and then its repetition, component and subcomponent from 0, as far as they are chosen. */
  readonly positions: readonly number[];
}

const SEGMENTS = ["MSH", "EVN", "PID", "PD1", "NK1", "PV1", "PV2", "AL1", "DG1", "MSA", "MRG"];
const DEEPEST = 4;

function applyChanges(fields: Field[], words: readonly string[]): void {
  let index = 0;
  for (const word of words) {
    const [name = "", type] = word.replace("*", "").split(":");
    if (/^\d+$/.test(word)) index = Number(word) - 1;
    else if (word === "-") fields.length = index;
    else fields[index++] = { name, type, repeats: word.endsWith("*") };
  }
}

/** The fields of each segment and type. */
const definitionsOf = memoize((wanted) => {
  const definitions = new Map<string, Field[]>();
  for (const [version, changes] of Object.entries(FIELD_NAMES)) {
    for (const change of changes.split(";")) {
      const [name = "", ...words] = change.trim().split(/\s+/);
      if (!definitions.has(name)) definitions.set(name, []);
      applyChanges(definitions.get(name)!, words);
    }
    if (version === wanted) return definitions;
  }
  const known = Object.keys(FIELD_NAMES).join(", ");
  throw hl7Error(`Fields have names only in versions ${known}. Use a path such as PID-5-1.`, "UNSUPPORTED_VERSION_ID");
});

class Part {
  readonly #place: Place;

  constructor(place: Place) {
    this.#place = place;
  }

  static placeOf(part: Part): Place {
    return part.#place;
  }
}

class Value extends Part {
  encode(): string {
    const { message, segment, occurrence, positions } = Part.placeOf(this);
    const [field, ...inner] = positions;
    // HL7 has no delimiter below the subcomponent, so only the first part of one can hold anything.
    if (positions.slice(DEEPEST).some((position) => position > 0)) return "";
    return message.written(segment, occurrence, field!, ...inner.slice(0, DEEPEST - 1));
  }

  isEmpty(): boolean {
    return this.encode() === "";
  }

  override toString(): string {
    return `${this.constructor.name}[${this.encode()}]`;
  }
}

class Primitive extends Value {
  get #path(): string {
    const { segment, occurrence, positions } = Part.placeOf(this);
    const [field, repetition, component = 0, subcomponent = 0] = positions;
    return `${segment}(${occurrence})-${field}(${repetition})-${component + 1}-${subcomponent + 1}`;
  }

  getValue(): string | null {
    return this.isEmpty() ? null : Part.placeOf(this).message.get(this.#path);
  }

  getValueOrEmpty(): string {
    return this.getValue() ?? "";
  }

  setValue(value: unknown): void {
    const { message, segment, occurrence } = Part.placeOf(this);
    // HAPI would put a new segment where the message's structure wants it, which is not known here.
    if (occurrence >= message.count(segment))
      throw hl7Error(`The message has no ${segment} to set a value in.`, "SEGMENT_SEQUENCE_ERROR");
    message.set(this.#path, value);
  }

  override toString(): string {
    return this.getValue() ?? "null";
  }
}

function within(parent: Part, version: string, type: string | undefined, ...positions: number[]): Part {
  const outer = Part.placeOf(parent);
  const place = { ...outer, positions: [...outer.positions, ...positions] };
  return type === undefined ? new Primitive(place) : new (classOf(`${version} ${type}`))(place);
}

function repetitionsOf(part: Part, field: number): number {
  const { message, segment, occurrence } = Part.placeOf(part);
  return message.repetitions(segment, occurrence, field);
}

function getterOf({ type, repeats }: Field, index: number, version: string, isSegment: boolean): unknown {
  return function (this: Part, repetition?: number) {
    if (!isSegment) return within(this, version, type, index);
    const at = (chosen: number): Part => within(this, version, type, index + 1, chosen);
    if (!repeats || repetition !== undefined) return at(repetition ?? 0);
    return Array.from({ length: repetitionsOf(this, index + 1) }, (_, chosen) => at(chosen));
  };
}

/** By a version and the name of a segment or type. */
const classOf: (key: string) => typeof Part = memoize((key) => {
  const [version, name] = key.split(" ") as [string, string];
  const isSegment = SEGMENTS.includes(name);
  const made = Object.defineProperty(class extends (isSegment ? Part : Value) {}, "name", { value: name });
  const getters = made.prototype as unknown as Record<string, unknown>;
  for (const [index, field] of definitionsOf(version).get(name)!.entries()) {
    // A segment has a getName() of its own in HAPI, so NK1's field is NK1Name, except behind its number.
    const numbered = `${name.charAt(0)}${name.slice(1).toLowerCase()}${index + 1}_${field.name.replace(/^NK1/, "")}`;
    for (const spelling of [field.name, numbered]) {
      getters[`get${spelling}`] = getterOf(field, index, version, isSegment);
      if (!field.repeats) continue;
      getters[`get${spelling}Reps`] = function (this: Part) {
        return repetitionsOf(this, index + 1);
      };
    }
  }
  return made;
});

function segmentOf(message: Message, segment: string, occurrence: number): Part {
  return new (classOf(`${message.get("MSH-12")} ${segment}`))({ message, segment, occurrence, positions: [] });
}

/** `getNK1()`, `getNK1(1)`, `getNK1All()` and `getNK1Reps()`, and likewise for the other segments. */
export function addSegmentGetters(prototype: Message): void {
  for (const segment of SEGMENTS) {
    Object.assign(prototype, {
      [`get${segment}`](this: Message, occurrence = 0) {
        return segmentOf(this, segment, occurrence);
      },
      [`get${segment}All`](this: Message) {
        return Array.from({ length: this.count(segment) }, (_, occurrence) => segmentOf(this, segment, occurrence));
      },
      [`get${segment}Reps`](this: Message) {
        return this.count(segment);
      },
    });
  }
}
