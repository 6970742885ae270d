// Stands in for Netty's codec classes, and for Camel's factories of them, with their constructors' arguments.
import type { LibraryBean, LibraryClass } from "caravanserai/camel-core";
import { isTrue, toBytes } from "caravanserai/values";
import { codecInvalid, type Handler } from "./codec.ts";
import { AS_BYTES, delimited, fixedLength, LINE_ENDS, lengthFramed, lengthPrepended, NUL, textIn } from "./handlers.ts";

type Arguments = readonly unknown[];
type Maker = (given: Arguments) => unknown;

const isFlag = (value: unknown): boolean => /^(true|false)$/i.test(String(value));
const isByteOrder = (value: unknown): boolean => String(value).endsWith("_ENDIAN");
const isLittleEndian = (given: Arguments): boolean => given.includes("LITTLE_ENDIAN");
/** Camel's factories take the protocol last. */
const withoutProtocol = (given: Arguments): Arguments => given.filter((value) => !/^tcp$/i.test(String(value)));

/** The overloads differ in their flags and their byte order, and agree in their numbers. */
function numbersIn(given: Arguments, least: number): number[] {
  const numbers = given.filter((value) => !isFlag(value) && !isByteOrder(value)).map(Number);
  if (numbers.length >= least && numbers.every(Number.isInteger)) return numbers;
  throw codecInvalid(`It takes at least ${least} whole numbers as its arguments.`);
}

function lengthDecoder(given: Arguments): Handler {
  const [most, offset, size, adjustment = 0, strip = 0] = numbersIn(given, 3);
  return lengthFramed({ size: size!, adjustment, littleEndian: isLittleEndian(given) }, most!, offset!, strip);
}

function lengthEncoder(given: Arguments): Handler {
  const [size, adjustment = 0] = numbersIn(given, 1);
  const ownSize = isTrue(given.find(isFlag) ?? false) ? size! : 0;
  return lengthPrepended({ size: size!, adjustment: adjustment + ownSize, littleEndian: isLittleEndian(given) });
}

function delimiterDecoder([most, ...rest]: Arguments, fixed?: readonly Buffer[]): Handler {
  const delimiters =
    fixed ??
    rest
      .filter((value) => !isFlag(value))
      .flat()
      .map(toBytes);
  if (delimiters.length === 0 || delimiters.some(({ length }) => length === 0))
    throw codecInvalid("It needs a delimiter.");
  return delimited(delimiters, numbersIn([most], 1)[0]!, isTrue(rest.find(isFlag) ?? true));
}

function fixedDecoder(given: Arguments): Handler {
  const [length] = numbersIn(given, 1);
  if (length! < 1) throw codecInvalid("A frame must have at least 1 byte.");
  return fixedLength(length!);
}

const strings: Maker = ([charset]) => textIn(charset as string | undefined);

/** By the class's name below Netty's package `handler.codec`. */
const CONSTRUCTORS: Readonly<Record<string, Maker>> = {
  LengthFieldBasedFrameDecoder: lengthDecoder,
  LengthFieldPrepender: lengthEncoder,
  DelimiterBasedFrameDecoder: delimiterDecoder,
  LineBasedFrameDecoder: (given) => delimiterDecoder(given, LINE_ENDS),
  FixedLengthFrameDecoder: fixedDecoder,
  "string.StringDecoder": strings,
  "string.StringEncoder": strings,
  "bytes.ByteArrayDecoder": () => AS_BYTES,
  "bytes.ByteArrayEncoder": () => AS_BYTES,
};

const FACTORY_METHODS: Readonly<Record<string, Maker>> = {
  newLengthFieldBasedFrameDecoder: lengthDecoder,
  newDelimiterBasedFrameDecoder: delimiterDecoder,
  newStringDecoder: strings,
  newStringEncoder: strings,
  newByteArrayDecoder: () => AS_BYTES,
  newByteArrayEncoder: () => AS_BYTES,
  lineDelimiter: () => LINE_ENDS,
  nulDelimiter: () => NUL,
};

function make({ className, factoryMethod, arguments: given, properties }: LibraryBean, construct?: Maker): unknown {
  const maker = factoryMethod === undefined ? construct : FACTORY_METHODS[factoryMethod];
  const [property] = Object.keys(properties);
  if (property !== undefined) throw codecInvalid(`${className} has no property "${property}".`);
  if (maker) return maker(withoutProtocol(given));
  throw codecInvalid(
    `${className} cannot be made like this.`,
    `Its factory methods are ${Object.keys(FACTORY_METHODS).join(", ")}.`,
  );
}

/** Netty 3 has the same constructors, with its framing in a package of its own, and no codecs for bytes. */
function namesOf(name: string): string[] {
  const current = `io.netty.handler.codec.${name}`;
  if (name.startsWith("bytes.")) return [current];
  return [current, `org.jboss.netty.handler.codec.${name.includes(".") ? name : `frame.${name}`}`];
}

export const CODEC_CLASSES: readonly LibraryClass[] = [
  ...Object.entries(CONSTRUCTORS).map(([name, construct]) => ({
    names: namesOf(name),
    summary: "A codec for netty: endpoints.",
    create: (bean: LibraryBean) => make(bean, construct),
  })),
  {
    names: [
      "org.apache.camel.component.netty.ChannelHandlerFactories",
      "org.apache.camel.component.netty4.ChannelHandlerFactories",
      ...namesOf("Delimiters"),
    ],
    summary: "Makes codecs for netty: endpoints, and their delimiters, by a factory method.",
    create: (bean) => make(bean),
  },
];
