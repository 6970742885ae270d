import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import { openJournal, segmentFiles } from "../bundles/platform/journal/support.ts";
import { temporaryFolder } from "../support/index.ts";
import { PARSERS, refusalOf } from "./parsers.ts";

describe("any input gives a result or a Problem", () => {
  for (const [parser, { pieces, frames }] of Object.entries(PARSERS))
    it(parser, () => {
      const piece = fc.oneof(
        { weight: 9, arbitrary: fc.constantFrom(...pieces.filter((each) => each !== "x99")) },
        fc.string({ unit: "binary", maxLength: 2 }),
      );
      fc.assert(
        fc.property(fc.constantFrom("…", ...frames), fc.array(piece, { maxLength: 9 }), (frame, chosen) => {
          refusalOf(
            parser,
            frame.replace("…", () => chosen.join("")),
          );
        }),
        { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) },
      );
    });

  it("the journal, which never gives back a record that was not written", async () => {
    const original = temporaryFolder();
    const texts = Array.from({ length: 40 }, (_, n) => `record ${n} `.repeat(1 + (n % 7)));
    const first = openJournal(original, { segmentBytes: 700 }).journal;
    const writing = first.open("s");
    for (const [n, text] of texts.entries()) {
      writing.add(1, Buffer.from(text));
      writing.map("numbers").set(`n${n}`, n);
      await writing.flushed();
    }
    await first.close();
    const harm = fc.record({
      file: fc.nat(),
      at: fc.nat(),
      bytes: fc.uint8Array({ minLength: 1, maxLength: 9 }),
      cut: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(harm, { minLength: 1, maxLength: 3 }), async (harms) => {
        const folder = join(temporaryFolder(), "journal");
        cpSync(original, folder, { recursive: true });
        const files = segmentFiles(folder, "s");
        for (const { file, at, bytes, cut } of harms) {
          const content = readFileSync(files[file % files.length]);
          const place = at % (content.length + 1);
          writeFileSync(
            files[file % files.length],
            Buffer.concat([
              content.subarray(0, place),
              bytes,
              content.subarray(cut ? content.length : place + bytes.length),
            ]),
          );
        }
        const { journal } = openJournal(folder, { segmentBytes: 700 });
        try {
          const store = journal.open("s");
          const ids = [];
          store.forEach((id, tag) => {
            if (tag === 1) ids.push(id);
          });
          expect(texts).to.include.members(ids.map((id) => String(store.read(id))));
          for (const n of texts.keys()) expect(store.map("numbers").get(`n${n}`)).to.be.oneOf([n, undefined]);
        } catch (error) {
          // A summary can vouch for a record that then fails its own check.
          if (error.code !== "JOURNAL_DAMAGED") throw error;
        } finally {
          await journal.close();
        }
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});
