// Takes seeds, and prints the first breach of a rule that any of them leads to.
import { simulate } from "./simulation.ts";

for (const seed of process.argv.slice(2).map(Number)) {
  const [breach] = (await simulate(seed)).breaches;
  if (!breach) continue;
  console.log(breach);
  // A simulation that ends at a breach may leave worktrees mounted, which would keep this process alive.
  process.exit(0);
}
