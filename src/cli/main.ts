import { Client } from "../client/client.ts";

async function main(argv: string[]): Promise<number> {
  let made: Client | undefined;
  const client = () => {
    made ??= new Client();
    return made;
  };
  // A cold daemon starts while the commands load. If it fails to, the command's first call tries again and says why.
  if (argv[0] === "run" && !argv.includes("--help")) {
    Promise.try(() => client().open()).catch(() => undefined);
    await new Promise(setImmediate);
  }
  const { execute } = await import("./execute.ts");
  return execute(argv, client);
}

main(process.argv.slice(2)).then(process.exit);
