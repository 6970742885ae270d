// How messages lie in a stream of bytes.
import { Problem } from "caravanserai";
import { toBytes } from "caravanserai/values";

export interface Cut {
  readonly frame: Buffer;
  /** How many of the received bytes it took, with its delimiter or its length. */
  readonly used: number;
}

/** One stage of `decoders`, `encoders` or `codec`. It keeps no state, so one serves all connections. */
export interface Handler {
  /** Finds the first whole frame, or nothing while it has not all come. So many bytes were `searched` in vain before. */
  cut?(received: Buffer, searched: number): Cut | undefined;
  /** What ends its frames, if a body may hold that too. */
  readonly delimiters?: readonly Buffer[];
  decode?(message: unknown): unknown;
  encode?(message: unknown): unknown;
}

export interface Codec {
  readonly delimiters: readonly Buffer[];
  cut(received: Buffer, searched: number): Cut | undefined;
  decode(frame: Buffer): unknown;
  encode(body: unknown): Buffer;
}

export function codecInvalid(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

/** TCP joins and splits what is written as it likes, so one read is not one message. */
export function withoutFraming(label: string): Problem {
  return codecInvalid(
    `Nothing says where a message of ${label} ends.`,
    "Set textline=true or lengthField, or name a frame decoder first in decoders.",
  );
}

/** As in a Netty pipeline, decoders run in the order written, and encoders from the last to the first. */
export function pipelineOf(decoders: readonly Handler[], encoders: readonly Handler[], unframed: () => Problem): Codec {
  const [framer, ...later] = decoders;
  if (later.some((handler) => handler.cut)) throw codecInvalid("Only the first of the decoders may cut frames.");
  const outwards = encoders.toReversed();
  return {
    delimiters: framer?.delimiters ?? [],
    cut(received, searched) {
      if (!framer?.cut) throw unframed();
      return framer.cut(received, searched);
    },
    decode(frame) {
      let message: unknown = frame;
      for (const handler of decoders) if (handler.decode) message = handler.decode(message);
      return message;
    },
    encode(body) {
      let message = body;
      for (const handler of outwards) message = handler.encode!(message);
      return toBytes(message);
    },
  };
}
