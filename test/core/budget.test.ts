import { expect } from "chai";
import fc from "fast-check";
import { Budget, isPermanent, weigh } from "../../core/internal/index.ts";
import { rejection } from "../support/index.ts";

function budgetOf(limit) {
  const budget = new Budget();
  budget.setLimit(limit);
  return budget;
}

describe("the budget of bytes", () => {
  it("leaves room for others beside an account that takes all it can", () => {
    const budget = budgetOf(1000);
    const greedy = budget.account("http");
    while (greedy.tryAcquire(10));
    expect(greedy.held).to.equal(750);
    const modest = budget.account("jms");
    expect([modest.tryAcquire(50), modest.tryAcquire(50)]).to.eql([true, true]);
    expect(budget.uses().map(({ kind, bytes }) => `${kind} ${bytes}`)).to.eql(["http 750", "jms 100"]);
  });

  it("always has room for one message of an account that holds nothing", () => {
    const budget = budgetOf(1000);
    budget.account("http").charge(5000);
    const replies = budget.account("jms");
    expect([replies.tryAcquire(2000), replies.tryAcquire(1)]).to.eql([true, false]);
  });

  it("grants in the order of coming, and passes over a wait that is given up", async () => {
    const account = budgetOf(1000).account("seda");
    const granted = [];
    const leaving = new AbortController();
    account.charge(700);
    const left = rejection(account.acquire(600, leaving.signal));
    const waits = [300, 10].map((bytes) => account.acquire(bytes).then(() => granted.push(bytes)));
    expect(account.tryAcquire(1)).to.equal(false);
    account.release(300);
    expect(account.held).to.equal(400);
    leaving.abort(new Error("left"));
    await Promise.all(waits);
    expect([(await left).message, granted, account.held]).to.eql(["left", [300, 10], 710]);
  });

  it("serves every waiter in the end, and passes the limit by one message an account at most", async () => {
    const requests = fc.array(fc.record({ index: fc.nat(3), bytes: fc.integer({ min: 1, max: 400 }) }));
    const property = fc.asyncProperty(requests, async (all) => {
      const budget = budgetOf(1000);
      const accounts = [0, 1, 2, 3].map(() => budget.account("any"));
      const use = async ({ index, bytes }) => {
        await accounts[index].acquire(bytes);
        expect(budget.used).to.be.at.most(1000 + 3 * 400);
        await Promise.resolve();
        accounts[index].release(bytes);
      };
      await Promise.all(all.map(use));
      expect(budget.uses()).to.eql([{ kind: "any", bytes: 0, waiting: 0 }]);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it("refuses for good a body that would not fit whole, with the limit's name and the remedy", async () => {
    const budget = budgetOf(2 ** 20);
    budget.checkWhole(2 ** 20, "The file");
    const error = await rejection((async () => budget.checkWhole(3 * 2 ** 20, "The file"))());
    expect(error.message).to.match(/The file has 3 MB.*memoryBudget, 1 MB/);
    expect([error.code, isPermanent(error), /streaming/.test(error.hint)]).to.eql(["LIMIT_EXCEEDED", true, true]);
  });

  it("weighs text, bytes, rows and trees with circles near their size", () => {
    const rows = Array.from({ length: 10_000 }, (_, id) => ({ id, note: "x".repeat(1000) }));
    const tree = { children: [] };
    tree.children = rows.map((row) => ({ ...row, parent: tree }));
    for (const body of ["x".repeat(1e7), Buffer.alloc(1e7), new Blob([Buffer.alloc(1e7)]), rows, { rows }, tree])
      expect(weigh(body)).to.be.within(1e7, 1.2e7);
  });
});
