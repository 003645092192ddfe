import { lazy } from "../../base/lazy.ts";

/** The system calls that Bun does not offer, or not exactly enough. */
export const libc = lazy(() => {
  const { dlopen }: typeof import("bun:ffi") = require("bun:ffi");
  // musl answers to glibc's name too.
  const name = process.platform === "darwin" ? "libSystem.B.dylib" : "libc.so.6";
  return dlopen(name, {
    futimens: { args: ["i32", "ptr"], returns: "i32" },
    pipe: { args: ["ptr"], returns: "i32" },
    setpriority: { args: ["i32", "u32", "i32"], returns: "i32" },
    utimensat: { args: ["i32", "ptr", "ptr", "i32"], returns: "i32" },
  }).symbols;
});
