// Small jobs of the kinds that people give a coding agent, easiest first. The last three need other agents.
import type { Task } from "./task.ts";

const MERGE = "Do not edit any file yourself. When they have finished, make sure that their work is in this folder.";

export const TASKS: Task[] = [
  {
    name: "new-file",
    prompt:
      "Create clamp.js, an ES module that exports a function clamp(value, low, high), which keeps value within low and high.",
    files: {},
    test: `import { clamp } from "./clamp.js";
assert.deepEqual([clamp(-1, 0, 5), clamp(3, 0, 5), clamp(9, 0, 5)], [0, 3, 5]);`,
    solution: { "clamp.js": "export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);\n" },
  },
  {
    name: "change-setting",
    prompt: "In config.json, change the server's port to 9090. Leave everything else as it is.",
    files: {
      "config.json": '{\n  "server": { "host": "localhost", "port": 8080 },\n  "database": { "port": 5432 }\n}\n',
    },
    test: `import { readFileSync } from "node:fs";
const config = JSON.parse(readFileSync("config.json", "utf8"));
assert.deepEqual(config, { server: { host: "localhost", port: 9090 }, database: { port: 5432 } });`,
    solution: { "config.json": '{ "server": { "host": "localhost", "port": 9090 }, "database": { "port": 5432 } }\n' },
  },
  {
    name: "off-by-one",
    prompt: "sum in sum.js leaves out the first number of the list. Fix it.",
    files: {
      "sum.js": `export function sum(numbers) {
  let total = 0;
  for (let i = 1; i < numbers.length; i++) total += numbers[i];
  return total;
}
`,
    },
    test: `import { sum } from "./sum.js";
assert.deepEqual([sum([]), sum([4]), sum([1, 2, 3])], [0, 4, 6]);`,
    solution: { "sum.js": "export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);\n" },
  },
  {
    name: "add-function",
    prompt: "Add an exported function last(list) to lists.js, which gives a list's last item. Keep what is there.",
    files: { "lists.js": "export function first(list) {\n  return list[0];\n}\n" },
    test: `import { first, last } from "./lists.js";
assert.deepEqual([first([1, 2, 3]), last([1, 2, 3]), last([])], [1, 3, undefined]);`,
    solution: { "lists.js": "export const first = (list) => list[0];\nexport const last = (list) => list.at(-1);\n" },
  },
  {
    name: "failing-test",
    prompt: "`npm test` fails. Find the cause and fix it, without changing test.js.",
    files: {
      "median.js": `export function median(numbers) {
  const sorted = [...numbers].sort();
  return sorted[Math.floor(sorted.length / 2)];
}
`,
    },
    test: `import { median } from "./median.js";
assert.equal(median([3, 1, 2]), 2);
assert.equal(median([10, 9, 100]), 10);`,
    solution: { "median.js": "export const median = (all) => all.toSorted((a, b) => a - b)[all.length >> 1];\n" },
  },
  {
    name: "find-constant",
    prompt: "Somewhere under src, the number of retries is set to 3. Make it 5, and change nothing else.",
    files: {
      "src/index.js": 'export * from "./net/policy.js";\nexport * from "./ui/layout.js";\n',
      "src/net/policy.js": "export const TIMEOUT_SECONDS = 3;\nexport const MAX_RETRIES = 3;\n",
      "src/ui/layout.js": "export const COLUMNS = 3;\n",
    },
    test: `import * as all from "./src/index.js";
assert.deepEqual({ ...all }, { TIMEOUT_SECONDS: 3, MAX_RETRIES: 5, COLUMNS: 3 });`,
    solution: { "src/net/policy.js": "export const TIMEOUT_SECONDS = 3;\nexport const MAX_RETRIES = 5;\n" },
  },
  {
    name: "rename",
    prompt: "Rename the function calc to totalPrice, in every file that defines or uses it.",
    files: {
      "price.js": "export function calc(item) {\n  return item.price * item.count;\n}\n",
      "cart.js": 'import { calc } from "./price.js";\n\nexport const prices = (items) => items.map(calc);\n',
    },
    test: `import { prices } from "./cart.js";
import * as price from "./price.js";
assert.deepEqual(Object.keys(price), ["totalPrice"]);
assert.deepEqual(prices([{ price: 2, count: 3 }]), [6]);`,
    solution: {
      "price.js": "export const totalPrice = (item) => item.price * item.count;\n",
      "cart.js": 'import { totalPrice } from "./price.js";\nexport const prices = (items) => items.map(totalPrice);\n',
    },
  },
  {
    name: "windows-file",
    prompt: "In app.ini, change the log level from debug to warn.",
    files: { "app.ini": "[log]\r\nlevel=debug\r\nfile=debug.log\r\n" },
    test: `import { readFileSync } from "node:fs";
assert.equal(readFileSync("app.ini", "utf8"), "[log]\\r\\nlevel=warn\\r\\nfile=debug.log\\r\\n");`,
    solution: { "app.ini": "[log]\r\nlevel=warn\r\nfile=debug.log\r\n" },
  },
  {
    name: "follow-spec",
    prompt: "Implement slug.js as SPEC.md describes it.",
    files: {
      "SPEC.md": `\`slug(title)\` gives the title in lower case. Each run of characters other than a-z and 0-9 becomes one
underscore, and none is left at either end. If nothing remains, it gives "untitled".
`,
      "slug.js": 'export function slug(title) {\n  throw new Error("Not implemented");\n}\n',
    },
    test: `import { slug } from "./slug.js";
assert.deepEqual([" Hello, World! ", "Top 10", "?!"].map(slug), ["hello_world", "top_10", "untitled"]);`,
    solution: {
      "slug.js": 'export const slug = (title) => title.toLowerCase().match(/[a-z0-9]+/g)?.join("_") ?? "untitled";\n',
    },
  },
  {
    name: "delegate-one",
    prompt: `Start one subagent, and have it fix isEven in even.js, which gives the opposite answer. ${MERGE}`,
    files: { "even.js": "export function isEven(n) {\n  return n % 2 === 1;\n}\n" },
    test: `import { isEven } from "./even.js";
assert.deepEqual([0, 1, 2, -3].map(isEven), [true, false, true, false]);`,
    solution: { "even.js": "export const isEven = (n) => n % 2 === 0;\n" },
    children: 1,
  },
  {
    name: "delegate-two",
    prompt: `Start two subagents. One writes double.js, an ES module that exports double(n). The other writes square.js, which exports square(n). ${MERGE}`,
    files: {},
    test: `import { double } from "./double.js";
import { square } from "./square.js";
assert.deepEqual([double(3), square(3)], [6, 9]);`,
    solution: {
      "double.js": "export const double = (n) => n * 2;\n",
      "square.js": "export const square = (n) => n * n;\n",
    },
    children: 2,
  },
  {
    name: "delegate-same-file",
    prompt: `Two functions in units.js are wrong. Start two subagents: one fixes toMinutes, and the other fixes toGrams. ${MERGE}`,
    files: {
      "units.js": `export function toMinutes(hours) {
  return hours * 100;
}

export function toMetres(kilometres) {
  return kilometres * 1000;
}

export function toGrams(kilograms) {
  return kilograms / 1000;
}
`,
    },
    test: `import { toGrams, toMetres, toMinutes } from "./units.js";
assert.deepEqual([toMinutes(2), toMetres(2), toGrams(2)], [120, 2000, 2000]);`,
    solution: {
      "units.js": `export const toMinutes = (hours) => hours * 60;
export const toMetres = (kilometres) => kilometres * 1000;
export const toGrams = (kilograms) => kilograms * 1000;
`,
    },
    children: 2,
  },
];
