import { lazy } from "../../base/lazy.ts";
import { Client } from "../../client/client.ts";

async function main(argv: string[]): Promise<number> {
  const client = lazy(() => new Client());
  // A cold daemon starts while the commands load. If it fails to, the command's first call tries again and says why.
  const early =
    argv[0] === "run" && !argv.includes("--help")
      ? Promise.try(() => client().open()).catch(() => undefined)
      : undefined;
  if (early) await new Promise(setImmediate);
  const { execute } = await import("./execute.ts");
  const code = await execute(argv, client);
  await early;
  return code;
}

main(process.argv.slice(2)).then(process.exit);
