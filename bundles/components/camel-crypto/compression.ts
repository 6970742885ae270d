// The library packs through Node's CompressionStream, which takes in up to a gigabyte before it makes its writer wait.
// So ZIP and ZLIB go through node:zlib here.
import { pipeline, Readable, type Transform } from "node:stream";
import { createDeflate, createDeflateRaw, createInflate, createInflateRaw } from "node:zlib";
import type * as OpenPgp from "openpgp";
import { webStream, type Pgp } from "./library.ts";

const UNCOMPRESSED = 0;
const ZIP = 1;
const ZLIB = 2;
const PIECES = { chunkSize: 256 * 1024 };

/** What the library's declarations leave out of its class. */
interface CompressedPacket {
  algorithm: number;
  compressed: AsyncIterable<Uint8Array>;
  decompress(config: unknown): Promise<void>;
}

const packetClass = (pgp: Pgp): new () => CompressedPacket => pgp.CompressedDataPacket as never;

function through(bytes: AsyncIterable<Uint8Array>, transform: Transform): AsyncIterable<Uint8Array> {
  // A failure of either stream shows when the result is read.
  return webStream(pipeline(Readable.from(bytes, { objectMode: false }), transform, () => undefined)) as never;
}

/** A class to read the compressed packet of one message with. */
export function inflatingPacket(pgp: Pgp): unknown {
  let isUsed = false;
  return class extends packetClass(pgp) {
    override async decompress(config: unknown): Promise<void> {
      if (isUsed) throw new Error("it is compressed twice");
      isUsed = true;
      if (this.algorithm === ZIP || this.algorithm === ZLIB) {
        this.compressed = through(
          this.compressed,
          this.algorithm === ZIP ? createInflateRaw(PIECES) : createInflate(PIECES),
        );
        this.algorithm = UNCOMPRESSED;
      }
      return super.decompress(config);
    }
  };
}

export function compressed<T extends OpenPgp.Message<OpenPgp.MaybeStream<Uint8Array>>>(
  pgp: Pgp,
  message: T,
  algorithm: number,
): T {
  if (algorithm === UNCOMPRESSED) return message;
  const packet = new (packetClass(pgp))();
  packet.algorithm = algorithm;
  packet.compressed = through(
    message.write() as never,
    algorithm === ZIP ? createDeflateRaw(PIECES) : createDeflate(PIECES),
  );
  const packets = new pgp.PacketList<OpenPgp.AnyPacket>();
  packets.push(packet as never);
  return new pgp.Message(packets) as T;
}
