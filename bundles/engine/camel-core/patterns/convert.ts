import { flag, text, type Values } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import {
  bodyName,
  charsetOfBody,
  decodeText,
  isBytes,
  isInstance,
  javaError,
  toBytes,
  withCharset,
} from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { conversionTo } from "../spi/conversion.ts";
import type { Site } from "../spi/site.ts";
import { stepKind } from "../spi/step.ts";

export const CONVERSION = {
  type: text({ doc: "The Java type to convert to.", required: true }),
  charset: text({ doc: "The charset of bytes that become text, or of text that becomes bytes." }),
  mandatory: flag({ doc: "Fails when the value cannot be converted.", default: true }),
};

export async function conversion(
  { type, charset, mandatory }: Values<typeof CONVERSION>,
  site: Site,
): Promise<(value: unknown, x: RouteExchange) => unknown> {
  const convert = await conversionTo(type, site);
  const makeEncoder = charset ? encodersFor(charset) : undefined;
  const wantsBytes = /^(byte\[\]|\[b|.*(buffer|inputstream))$/i.test(type) && !/stringbuffer$/i.test(type);
  const wantsText = /string$/i.test(type);
  return (value, x) => {
    try {
      if (makeEncoder && wantsBytes && typeof value === "string") {
        return withCharset(encodeLast(makeEncoder(bodyName(x)), value), charset);
      }
      // A charset that is written here stands before the one that the source has stated.
      const stated = charset || (charsetOfBody(value) ?? (x.property("CamelCharsetName") as string | undefined));
      if (wantsText && isBytes(value)) return decodeText(toBytes(value), stated, bodyName(x));
      return convert(value, x, stated);
    } catch (error) {
      if (mandatory) throw error;
      return value;
    }
  };
}

export const convertBodyTo = stepKind({
  names: ["convertBodyTo"],
  summary: "Converts the body to another type.",
  shape: { shorthand: "type" },
  options: CONVERSION,
  async compile(_step, options, site) {
    const convert = await conversion(options, site);
    return (x) => {
      try {
        x.body = convert(x.body, x);
      } catch (error) {
        throw isInstance(error, "TypeConversionException")
          ? javaError("InvalidPayloadException", messageOf(error), error)
          : error;
      }
    };
  },
});
