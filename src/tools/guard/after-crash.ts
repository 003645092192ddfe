// The program that reviews the commands whose daemon has died. Its arguments are the files that hold their baselines.
import { reviewKept } from "./crash-review.ts";

// One that fails must not hold up the others, and there is nobody left to tell.
await Promise.allSettled(process.argv.slice(2).map(reviewKept));
