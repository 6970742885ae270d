import { Problem } from "caravanserai";
import {
  composite,
  isTemporary,
  parseDestination,
  type Connection,
  type Destination,
  type DestinationKind,
} from "caravanserai/activemq-broker";
import { quote } from "./codec.ts";

const PREFIXED = /^\/(remote-(?=temp))?((?:temp-)?(?:queue|topic))\/(.*)$/s;

/** Translates one connection's destination names. Its temporary destinations go by the names that it chose. */
export class Names {
  readonly #connection: Connection;
  readonly #temporaries = new Map<string, Destination>();
  readonly #chosenNames = new Map<string, string>();
  #lastWritten: string | undefined;
  #lastRead!: Destination;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  read(written: string): Destination {
    if (written !== this.#lastWritten) {
      this.#lastRead = composite(written.split(",").map((member) => this.#readOne(member.trim())));
      this.#lastWritten = written;
    }
    return this.#lastRead;
  }

  write(destination: Destination): string {
    const { kind, name, members } = destination;
    if (members) return members.map((member) => this.write(member)).join(",");
    return isTemporary(destination) ? (this.#chosenNames.get(name) ?? `/remote-${kind}/${name}`) : `/${kind}/${name}`;
  }

  #readOne(written: string): Destination {
    const [, remote, kind, name] = PREFIXED.exec(written) ?? [];
    if (name === undefined) return parseDestination(written);
    if (name === "")
      throw new Problem("DESTINATION_INVALID", { message: `The destination ${quote(written)} needs a name.` });
    if (remote || (kind !== "temp-queue" && kind !== "temp-topic")) return { kind: kind as DestinationKind, name };
    const temporary = this.#temporaries.get(written) ?? this.#connection.createTemporary(kind);
    this.#temporaries.set(written, temporary);
    this.#chosenNames.set(temporary.name, written);
    return temporary;
  }
}
