// The demo's repository: a shop's till, with three faults.

const test = (name: string, module: string, imported: string, ...assertions: string[]) =>
  `import assert from "node:assert/strict";
import { test } from "node:test";
import { ${imported} } from "../src/${module}.js";

test("${name}", () => {
${assertions.map((assertion) => `  assert.equal(${assertion});\n`).join("")}});
`;

export const PROJECT: Record<string, string> = {
  "package.json": `{ "name": "till", "type": "module", "scripts": { "test": "node --test" } }\n`,
  "docs/tax.md": "# Tax\n\nTax is 20% of what is left after any coupon.\n",
  "src/cart.js": `export function total({ prices, coupon = 0, taxed = false }) {
  let cents = prices.reduce((sum, price) => sum + price, 0);
  return Math.round(cents);
}
`,
  "src/money.js": `export function format(cents) {
  return "$" + cents / 100;
}
`,
  "test/money.test.js": test("money has two decimals", "money", "format", 'format(1250), "$12.50"'),
  "test/coupon.test.js": test(
    "a coupon lowers the total, never below zero",
    "cart",
    "total",
    "total({ prices: [700, 300], coupon: 250 }), 750",
    "total({ prices: [100], coupon: 250 }), 0",
  ),
  "test/tax.test.js": test("tax is added", "cart", "total", "total({ prices: [1000], taxed: true }), 1200"),
  "test/cart.test.js": test(
    "the coupon comes off before tax",
    "cart",
    "total",
    "total({ prices: [1000], coupon: 500, taxed: true }), 600",
  ),
};
