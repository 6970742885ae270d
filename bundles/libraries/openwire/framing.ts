import { Problem } from "caravanserai";
import type { Value } from "caravanserai/messages";
import { readFrame, writeFrame } from "./codec.ts";
import { malformed } from "./reader.ts";
import { NEWEST_VERSION, OLDEST_VERSION, type Command, type Structure } from "./structures.ts";
import { decodeMap, encodeMap } from "./values.ts";
import { Writer, type Parts } from "./writer.ts";

const MAGIC = "ActiveMQ";
const LONGEST_GREETING = 64 * 1024;
/** Each is used only if both sides ask for it, so declining them leaves the loose encoding. */
const DECLINED = ["TightEncodingEnabled", "CacheEnabled", "StackTraceEnabled", "SizePrefixDisabled"];
/** Shared, so that an idle connection holds no buffer. */
const writer = new Writer(64 * 1024);

export interface FramingOptions {
  /** The longest silence that this side accepts, in milliseconds; 0 for any. */
  readonly maxInactivity: number;
  /** The other side's greeting has arrived. Both must write within `maxInactivity`, unless that is 0. */
  readonly greeted: (maxInactivity: number) => void;
}

function notOpenWire(): Problem {
  return new Problem("FRAME_INVALID", {
    message: "The other side does not speak OpenWire.",
    hint: "Check the port, and whether it expects TLS.",
  });
}

/** One end of a connection: the greeting, then commands in the version that both sides know. */
export class Framing {
  /** The largest frame that the other side takes, without its length. It closes the connection on a larger one. */
  theirLargestFrame = Infinity;
  readonly #options: FramingOptions;
  #version: number | undefined;

  constructor(options: FramingOptions) {
    this.#options = options;
  }

  get greeted(): boolean {
    return this.#version !== undefined;
  }

  /** With `maxFrameSize`, a Java client refuses a larger message by itself, and keeps its connection. */
  greeting(maxFrameSize: number): Buffer {
    const options = new Map<string, Value>(DECLINED.map((name) => [name, false]));
    options
      .set("TcpNoDelayEnabled", true)
      .set("ProviderName", "Caravanserai")
      .set("MaxFrameSize", BigInt(maxFrameSize));
    options
      .set("MaxInactivityDuration", BigInt(this.#options.maxInactivity))
      .set("MaxInactivityDurationInitalDelay", 10_000n);
    return this.encode({ type: "WireFormatInfo", magic: MAGIC, version: NEWEST_VERSION, options: encodeMap(options) });
  }

  encode(structure: Structure): Buffer {
    writeFrame(writer, structure, this.#version ?? NEWEST_VERSION);
    return writer.take();
  }

  /** A large body is not copied, and is a part of its own. */
  encodeParts(structure: Structure): Parts {
    writeFrame(writer, structure, this.#version ?? NEWEST_VERSION);
    return writer.takeParts();
  }

  /** Checks the length that comes before a frame, so that another protocol's first bytes are not waited on as one. */
  checkLength(length: number): void {
    if (this.#version === undefined && (length < 1 || length > LONGEST_GREETING)) throw notOpenWire();
    if (length < 1) throw malformed(`a frame of ${length} bytes`);
  }

  /** Takes a frame without its length. The greeting gives nothing. After a throw the stream is of no more use. */
  decode(frame: Buffer): Command | undefined {
    if (this.#version === undefined) return this.#readGreeting(frame);
    const structure = readFrame(frame, this.#version);
    if (!("commandId" in structure)) throw malformed(`a ${structure.type} in place of a command`);
    return structure;
  }

  #readGreeting(frame: Buffer): undefined {
    if (frame.toString("latin1", 0, 9) !== `\x01${MAGIC}`) throw notOpenWire();
    const greeting = readFrame(frame, NEWEST_VERSION) as Structure<"WireFormatInfo">;
    const version = greeting.version ?? 0;
    if (version < OLDEST_VERSION) {
      throw new Problem("FRAME_INVALID", {
        message: `OpenWire version ${version} is too old: the oldest spoken here is ${OLDEST_VERSION}.`,
      });
    }
    this.#version = Math.min(version, NEWEST_VERSION);
    const options = greeting.options && decodeMap(greeting.options);
    this.theirLargestFrame = Number(options?.get("MaxFrameSize") ?? Infinity);
    const theirs = Number(options?.get("MaxInactivityDuration") ?? 0);
    this.#options.greeted(theirs > 0 ? Math.min(theirs, this.#options.maxInactivity) : 0);
  }
}
