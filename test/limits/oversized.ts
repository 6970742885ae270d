// Run by limits.test.ts in a process with a small heap. Prints a line for each input: its name, the refusal and the
// processor time in milliseconds.
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { startContainer } from "caravanserai/testing";
import { route, routesXml, to } from "../support/flows.ts";
import { PARSERS, refusalOf } from "./parsers.ts";

const REPEATED_LENGTH = Number(process.env.REPEATED_LENGTH ?? 40_000);
const nest = (open, inner, close, depth) => open.repeat(depth) + inner + close.repeat(depth);

/**
 * A parser, its limit, a text of size n, and what the refusal says. At the limit the text is taken; one past it and far
 * past it, it is not.
 */
const TEXTS = [
  ["shell grammar", 20, (n) => nest("a $(", "a", ")", n), "20"],
  ["service filter", 100, (n) => nest("(!", "(a=1)", ")", n), "100 levels"],
  ["selector", 200, (n) => nest("(", "a", ")", n), "more than 200 deep"],
  ["selector", 4096, (n) => `a LIKE '${"_".repeat(n)}'`, "longer than 4096"],
  ["selector", 2 ** 20, (n) => "a".repeat(n), "longer than 1048576"],
  ["configuration placeholders", 50, (n) => nest("${b:-", "c", "}", n), "more than 50 deep"],
  ["configuration placeholders", 18, (n) => `\${x${Math.min(n, 24)}}`, "past 1 MB"],
  ["route placeholders", 50, (n) => nest("{{b:", "c", "}}", n), "more than 50 deep"],
  ["route placeholders", 15, (n) => `{{x${Math.min(n, 45)}}}`, "more than 100000 placeholders"],
  ["Simple", 100, (n) => nest("${header.", "a", "}", n), "more than 100 deep"],
  ["XPath", 100, (n) => nest("a[", "1", "]", n), "more than 100 deep"],
  ["XPath", 1000, (n) => `a${" or a".repeat(n)}`, "more than 1000 operators"],
  ["JSONPath", 100, (n) => `$${nest("[?@", ".a", "]", n)}`, "more than 100 deep"],
  ["XML definition", 200, (n) => nest("<a>", "", "</a>", n), "200"],
  ["XML body", 1000, (n) => nest("<a>", "", "</a>", n), "1000"],
  ["YAML", 400, (n) => nest("[", "a", "]", n), "400 levels"],
];

function endless() {
  const stream = () => Readable.from(Array.from({ length: 160_000 }).fill(Buffer.alloc(2 ** 16, "a")));
  return { lazy: true, label: "endless", stream };
}

/** Steps, a body that is too much for them, and what the refusal says. */
const BODIES = [
  [
    '<unmarshal><gzipDeflater maxDecompressedSize="8mb"/></unmarshal><convertBodyTo type="String"/>',
    () => gzipSync(Buffer.alloc(64 * 2 ** 20)),
    "maxDecompressedSize",
  ],
  ["<setBody><xpath>/a</xpath></setBody>", () => Buffer.alloc(65 * 2 ** 20, "<a>"), "64 MB"],
  [
    '<unmarshal><csv lazyLoad="true"/></unmarshal><split streaming="true"><simple>${body}</simple><stop/></split>',
    endless,
    "4194304",
  ],
  [`<split streaming="true"><tokenize token=";"/><stop/></split>`, endless, "64 MB"],
  [`<split streaming="true"><tokenize token="a" endToken=";"/><stop/></split>`, endless, "64 MB"],
  [to("direct:in"), () => "again", "10000"],
  [
    "<unmarshal><json/></unmarshal><marshal><json/></marshal>",
    () => nest("[", "", "]", 200_000),
    "more than 1000 deep",
  ],
  ["<setBody><jsonpath>$..a</jsonpath></setBody>", () => nest('{"a":', "1", "}", 200_000), "more than 1000 deep"],
];

async function report(name, wanted, attempt) {
  const before = process.cpuUsage();
  const refusal = await Promise.resolve()
    .then(attempt)
    .catch((error) => ({ message: `A crash: ${error.stack}`, crashed: true }));
  const { user, system } = process.cpuUsage(before);
  const said = refusal && `${refusal.message} ${refusal.hint ?? ""}`.replaceAll(/(?<=\d),(?=\d{3})/g, "");
  const right =
    !refusal?.crashed && (wanted === "anything" || (wanted === "nothing" ? !refusal : said?.includes(wanted) === true));
  console.log(
    JSON.stringify({
      name,
      right,
      said: said && `${said.slice(0, 100)} … ${said.slice(-100)}`,
      ms: (user + system) / 1000,
    }),
  );
}

const PARTS = {
  async limits() {
    for (const [parser, limit, textOf, words] of TEXTS) {
      for (const n of [limit, limit + 1, limit * 20])
        await report(`${parser} at ${n}`, n === limit ? "nothing" : words, () => refusalOf(parser, textOf(n)));
    }
    const box = await startContainer({ features: ["camel-core"] });
    for (const [steps, bodyOf, words] of BODIES) {
      await box.deploy("flow.xml", routesXml(route("direct:in", steps)));
      const body = bodyOf();
      await report(steps, words, () =>
        box.request("direct:in", { body }).then(
          () => undefined,
          (error) => error,
        ),
      );
    }
    await box.stop();
  },
  async repeats() {
    for (const [parser, { pieces, frames }] of Object.entries(PARSERS)) {
      for (const [frame, piece] of ["…", ...frames].flatMap((each) => pieces.map((one) => [each, one]))) {
        // YAML is read by a library, which is slow in proportion.
        const text = frame.replace("…", () =>
          piece.repeat(REPEATED_LENGTH / piece.length / (parser === "YAML" ? 10 : 1)),
        );
        await report(`${parser}: ${JSON.stringify(piece)} in ${frame}`, "anything", () => refusalOf(parser, text));
      }
    }
  },
};
await PARTS[process.argv[2]]();
