import { expect } from "chai";
import fc from "fast-check";
import { parse, quote } from "../../shell/session/grammar.ts";

const text = (word) =>
  word
    .map((piece) => {
      if (typeof piece === "string") return piece;
      return piece.variable ? `<${piece.variable}>` : "<script>";
    })
    .join("");
const stagesOf = (line) => parse(line).map(({ stages }) => stages.map((words) => words.map(text)));

describe("the shell's grammar", () => {
  const cases = {
    "list |grep -i pg": [[["list"], ["grep", "-i", "pg"]]],
    "a;b\r\nc # no more": [[["a"]], [["b"]], [["c"]]],
    "# old Mac\ra\rb": [[["a"]], [["b"]]],
    "\uFEFFa\u00A0b": [[["a", "b"]]],
    "a x#y '' \"\"": [[["a", "x#y", "", ""]]],
    "a 'x  $y' \"x  $y${z.z}\"": [[["a", "x  $y", "x  <y><z.z>"]]],
    'grep "\\d+\\"$"': [[["grep", '\\d+"$']]],
    "a b\\ c \\\n d": [[["a", "b c", "d"]]],
    "a |\n b &&\n c": [[["a"], ["b"]], [["c"]]],
    "send http://h/p?a=1&b=2": [[["send", "http://h/p?a=1&b=2"]]],
    "service:list (|(a>=1)(&(b=x y)(c<=2)))": [[["service:list", "(|(a>=1)(&(b=x y)(c<=2)))"]]],
    "stop $(bundle:id a) (bundle:id b)": [[["stop", "<script>", "<script>"]]],
  };
  for (const [line, expected] of Object.entries(cases))
    it(`reads ${JSON.stringify(line)}`, () => expect(stagesOf(line)).to.deep.equal(expected));

  it("reads redirections, assignments, conditions and line numbers", () => {
    const [first, second, third] = parse("sort < in | head >> out\n\nx = 1 || y=$x");
    expect([text(first.from), text(first.to.file), first.to.append]).to.deep.equal(["in", "out", true]);
    expect(second).to.include({ assigns: "x", line: 3 });
    expect(third).to.include({ assigns: "y", condition: "||" });
  });

  const mistakes = {
    "echo 'a": "1:6",
    'a\necho "b': "2:6",
    "a | | b": "1:5",
    "a &&": "1:5",
    "a >": "1:4",
    "a $(b": "1:4",
    "a )": "1:3",
    "x = a b": "1:7",
    "a &": "1:3",
    "a 2>&1": "1:5",
  };
  for (const [line, place] of Object.entries(mistakes)) {
    it(`places the mistake in ${JSON.stringify(line)}`, () => {
      expect(() => parse(line))
        .to.throw()
        .and.satisfy(({ code, at }) => code === "SHELL_SYNTAX" && `${at.line}:${at.column}` === place);
    });
  }

  it("refuses nesting past the limit", () =>
    expect(() => parse("a $(".repeat(100_000))).to.throw("nested more than 20 deep"));

  const awkward = fc.string({
    unit: fc.oneof(
      fc.constantFrom(..."'\"\\$(){}|&;<>#= \n\r\ta1:".split("")),
      fc.string({ unit: "grapheme", maxLength: 1 }),
    ),
  });

  it("reads back any quoted words", () => {
    fc.assert(
      fc.property(fc.array(awkward, { minLength: 1 }), (words) => {
        expect(stagesOf(["echo", ...words].map(quote).join(" "))).to.deep.equal([[["echo", ...words]]]);
      }),
      { seed: 7, numRuns: 500 },
    );
  });

  it("either reads any text or names a place in it", () => {
    fc.assert(
      fc.property(awkward, (line) => {
        try {
          expect(parse(line)).to.be.an("array");
        } catch (error) {
          expect(error.code).to.equal("SHELL_SYNTAX");
          expect(error.at.line).to.be.within(1, line.split(/\r\n?|\n/).length);
        }
      }),
      { seed: 7, numRuns: 3000 },
    );
  });
});
