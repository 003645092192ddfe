import type { Calls, EventOf } from "./api.ts";

/**
 * Runs the user's shell on this terminal, with an agent's view of its files, and resolves with its exit code. The
 * daemon keeps the files for that long.
 */
export async function runShell(
  calls: Calls,
  target: string,
  onStart: (place: EventOf<"shell">) => void,
): Promise<number> {
  const done = new AbortController();
  // Ctrl-C is for the shell.
  const others = process.listeners("SIGINT");
  const ignore = () => undefined;
  process.on("SIGINT", ignore);
  for (const listener of others) process.off("SIGINT", listener);
  try {
    for await (const place of calls.stream("shell", { target }, done.signal)) {
      const { id, directory, launcher, seenAs } = place;
      onStart(place);
      const env = { ...process.env, ...place.env, PWD: seenAs, COPPICE_SHELL: id };
      const argv = [...launcher, process.env.SHELL || "sh"];
      return await Bun.spawn(argv, { cwd: directory, env, stdio: ["inherit", "inherit", "inherit"] }).exited;
    }
    throw new Error("The daemon did not say where the agent works.");
  } finally {
    done.abort();
    for (const listener of others) process.on("SIGINT", listener);
    process.off("SIGINT", ignore);
  }
}

export function describeShell({ id, directory, seenAs, note }: EventOf<"shell">): string {
  const mounted = seenAs === directory ? "" : `, which it sees as ${seenAs}`;
  return `This shell is in the files of ${id}: ${directory}${mounted}. ${note ? `${note} ` : ""}Leave it with exit.`;
}
