import { expect } from "chai";
import { decodeEscapes, isLoopback, memoize, wildcardSource } from "../../core/internal/index.ts";

describe("the internal helpers", () => {
  it("take only a wildcard's stars, and if asked its question marks, for more than text", () => {
    const matches = (pattern, how) =>
      ["a.b", "axb", "a?b", "a.(b)", "xa.b"].filter((text) => new RegExp(wildcardSource(pattern, how), "u").test(text));
    expect(matches("a.*")).to.deep.equal(["a.b", "a.(b)"]);
    expect(matches("**(b)")).to.deep.equal(["a.(b)"]);
    expect(matches("a?b")).to.deep.equal(["a?b"]);
    expect(matches("a?b", { questionMark: true })).to.deep.equal(["a.b", "axb", "a?b"]);
  });

  it("do not take a name that only starts like an address for loopback", () => {
    const local = ["LOCALHOST", "127.0.0.2", "::1", "[::1]", "::ffff:127.0.0.1"];
    expect([...local, "127.example.com", "localhost.example.com", "0.0.0.0", "::"].filter(isLoopback)).to.deep.equal(
      local,
    );
  });

  it("decode the escapes in an address, and leave a percent sign that begins none", () => {
    const written = ["a%40b", "K%C3%B6ln", "100%sure", "ä%", "50%ab", "%zz%41"];
    expect(written.map(decodeEscapes)).to.deep.equal(["a@b", "Köln", "100%sure", "ä%", "50%ab", "%zzA"]);
  });

  it("remember values, null too, up to a limit", () => {
    const made = [];
    const valueOf = memoize((key) => {
      made.push(key);
      return null;
    }, 2);
    for (const key of "ababca") valueOf(key);
    expect(made.join("")).to.equal("abca");
  });
});
