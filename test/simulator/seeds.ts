// Takes a first and a last seed, and prints the first breach of a rule that any of them leads to.
import { simulate } from "./simulation.ts";

const [first, last] = process.argv.slice(2).map(Number);
for (let seed = first; seed <= last; seed++) {
  const [breach] = (await simulate(seed)).breaches;
  if (!breach) continue;
  console.log(breach);
  break;
}
