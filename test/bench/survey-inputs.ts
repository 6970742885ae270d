// The survey's messages, and the end of those of its routes that work in the background.
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const line = (i) => ({
  sku: `SKU-${i}`,
  name: i % 7 === 0 ? `Écrou n° ${i}, "fin"` : `Part ${i}`,
  qty: (i % 9) + 1,
  price: (i % 997) + 0.95,
});
export const order = (count) => ({
  id: "A-17",
  customer: { name: "Ada & Co", tier: "silver" },
  lines: times(count, line),
});

export const escaped = (value) =>
  String(value).replace(/[&<>]/g, (special) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[special]);
const lineXml = ({ sku, name, qty, price }) =>
  `<line sku="${sku}"><name>${escaped(name)}</name><qty>${qty}</qty><price>${price}</price></line>`;
export const orderXml = (count) =>
  `<order id="A-17"><customer tier="silver"/><lines>${times(count, line).map(lineXml).join("")}</lines></order>`;

/** The request's headers for an input of this size. `serial` is for the caller to count up. */
export const headersOf = (input, size) => ({
  serial: 0,
  target: "upper",
  stops: "direct:upper,direct:upper",
  ...input.headers?.(size),
});

export const ITEMS = {
  unit: "items",
  sizes: [5, 5000],
  body: (count) => times(count, (i) => `item-${(i * 7919) % count}`),
};
export const HEADERS = {
  unit: "headers",
  sizes: [3, 60],
  body: () => "text",
  headers: (count) => Object.fromEntries(times(count, (i) => [`Extra${i}`, `${i}`])),
};
export const ORDER = { unit: "lines", sizes: [3, 3000], body: order };
export const JSON_ORDER = { ...ORDER, body: (count) => JSON.stringify(order(count)) };
export const XML_ORDER = { ...ORDER, body: orderXml };
export const ROWS = { unit: "rows", sizes: [3, 3000], body: (count) => order(count).lines };
export const TEXT = {
  unit: "lines",
  sizes: [5, 5000],
  body: (count) => times(count, (i) => `2024-03-09 host${i % 4} took ${i % 997} ms for Zoë\n`).join(""),
};

let arrived = 0;
let awaited = 0;
let wake = () => undefined;

/** What `direct:sink` does. */
export function sink() {
  if (++arrived === awaited) wake();
}

/** How many messages have reached the sink so far. */
export const arrivedSoFar = () => arrived;

/** Resolves once this many more messages have reached the sink. */
export function arrivals(count) {
  awaited = arrived + count;
  return new Promise((resolve) => {
    wake = resolve;
  });
}

/** The key of the crypto format, and its vector. java/survey/ has the same. */
export const KEY = Buffer.from("sixteen bytes...");
