// The flows' own code on our side. Flows.java has the same in Java.

export class Tally {
  count = 0;

  process() {
    this.count++;
  }

  total() {
    return String(this.count);
  }
}

export class Timings {
  process(x) {
    const columnsOf = (line) => {
      const words = line.slice(line.indexOf("[]: ") + 4).split(" ");
      return [words[0], words[1], words[2], words[3], words[4], words[5], words[7], words[10]];
    };
    x.body = x.text().trimEnd().split("\n").map(columnsOf);
  }
}

export class Columns {
  process(x) {
    const { id, customer } = x.body;
    x.body = { id, customer: customer.name, tier: customer.tier };
  }
}

export class Invoices {
  process(x) {
    const { id, customer, items } = x.body;
    const lines = items.map(({ sku, qty, cents }) => ({ article: sku, count: qty, amount: qty * cents }));
    const total = lines.reduce((sum, { amount }) => sum + amount, 0);
    x.body = { ref: `INV-${id}`, to: customer.name, express: customer.tier === "gold", lines, total };
  }
}
