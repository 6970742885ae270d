// AMQP 0-8 and 0-9, which differ from 0-9-1 in the numbers of a few methods, and in one field.
import { FRAME_END, METHOD_FRAME, METHODS, writer, type Fields, type MethodName } from "caravanserai/amqp-codec";

/** Where a method frame has its class and method. */
const NUMBER_AT = 7;

/** For a method that has no fields yet in this version. */
function bareFrame(channel: number, name: MethodName): Buffer {
  const [classId, id] = METHODS[name];
  return Buffer.concat([writer.opening(METHOD_FRAME, channel, 4).take(), Buffer.of(0, classId, 0, id, FRAME_END)]);
}

export class Version {
  readonly major: number;
  readonly minor: number;
  /** From the client's number for a method to that of 0-9-1. */
  readonly renumbered = new Map<number, number>();
  readonly #ids: Partial<Record<MethodName, number>>;

  constructor(major: number, minor: number, ids: Partial<Record<MethodName, number>> = {}) {
    this.major = major;
    this.minor = minor;
    this.#ids = ids;
    for (const [name, id] of Object.entries(ids)) {
      const [classId, usualId] = METHODS[name as MethodName];
      this.renumbered.set(classId * 65_536 + id, classId * 65_536 + usualId);
    }
  }

  frame<Name extends MethodName>(channel: number, name: Name, fields: Partial<Fields<Name>>): Buffer {
    if (name === "channel.open-ok" && this.major === 8) return bareFrame(channel, name);
    const frame = writer.method(channel, name, fields).take();
    const id = this.#ids[name];
    if (id !== undefined) frame.writeUInt16BE(id, NUMBER_AT + 2);
    return frame;
  }
}

export const CURRENT_HEADER = "AMQP\0\0\x09\x01";

/** By the first eight bytes of a connection. The answered `basic.recover` of the older two is Qpid's own. */
export const VERSIONS: ReadonlyMap<string, Version> = new Map([
  [CURRENT_HEADER, new Version(0, 9)],
  ["AMQP\x01\x01\0\x09", new Version(0, 9, { "basic.recover": 102, "basic.recover-ok": 101 })],
  [
    "AMQP\x01\x01\x08\0",
    new Version(8, 0, {
      "connection.close": 60,
      "connection.close-ok": 61,
      "basic.recover": 100,
      "basic.recover-ok": 101,
    }),
  ],
]);
