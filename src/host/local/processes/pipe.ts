import { libc } from "../libc.ts";

/**
 * A real pipe. Bun's "pipe" is a socket, which Linux cannot open by name, so `echo > /dev/stderr` would fail in every
 * command. One pipe for both streams also keeps their lines in order. The caller closes both ends.
 */
export function openPipe(): { readFd: number; writeFd: number } {
  const ends = new Int32Array(2);
  if (libc().pipe(ends) !== 0) throw new Error("Cannot open a pipe: too many files are open.");
  const [readFd = -1, writeFd = -1] = ends;
  return { readFd, writeFd };
}
