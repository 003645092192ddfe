let makePipe: ((ends: Int32Array) => number) | undefined;

/**
 * A real pipe. Bun's "pipe" is a socket, which Linux cannot open by name, so `echo > /dev/stderr` would fail in every
 * command. One pipe for both streams also keeps their lines in order. The caller closes both ends.
 */
export function openPipe(): { readFd: number; writeFd: number } {
  if (!makePipe) {
    const { dlopen }: typeof import("bun:ffi") = require("bun:ffi");
    // musl answers to glibc's name too.
    const libc = process.platform === "darwin" ? "libSystem.B.dylib" : "libc.so.6";
    makePipe = dlopen(libc, { pipe: { args: ["ptr"], returns: "i32" } }).symbols.pipe;
  }
  const ends = new Int32Array(2);
  if (makePipe(ends) !== 0) throw new Error("Cannot open a pipe: too many files are open.");
  const [readFd = -1, writeFd = -1] = ends;
  return { readFd, writeFd };
}
