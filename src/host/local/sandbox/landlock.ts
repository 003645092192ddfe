// Runs inside a sandbox that shares the machine's network, and so its abstract sockets, which no mount can cover. It has
// the kernel close those that are made outside, and then becomes the program that its arguments name. See landlock(7).
import { dlopen, ptr } from "bun:ffi";

/** The same on every architecture. */
const SYSCALL = { createRuleset: 444, restrictSelf: 446 };
const ASK_FOR_VERSION = 1;
/** That of Linux 6.12. */
const VERSION_WITH_SCOPES = 6;
const SCOPE_ABSTRACT_UNIX_SOCKET = 1n;
/** SIGPIPE and SIGXFSZ, which Bun ignores. A program would inherit that. */
const IGNORED_SIGNALS = [13, 25];
/** What `sandbox.ts` puts before the names of the command's variables that Bun would obey. */
const HELD = "COPPICE_HELD_";

const { symbols: libc } = dlopen("libc.so.6", {
  syscall: { args: ["i64", "i64", "i64", "i64"], returns: "i32" },
  close: { args: ["i32"], returns: "i32" },
  signal: { args: ["i32", "ptr"], returns: "ptr" },
  setenv: { args: ["ptr", "ptr", "i32"], returns: "i32" },
  unsetenv: { args: ["ptr"], returns: "i32" },
  execvp: { args: ["ptr", "ptr"], returns: "i32" },
  perror: { args: ["ptr"] },
});

const cString = (text: string) => Buffer.from(`${text}\0`);

function fail(what: string): never {
  libc.perror(cString(what));
  process.exit(126);
}

function closeAbstractSockets(): void {
  if (libc.syscall(SYSCALL.createRuleset, 0, 0, ASK_FOR_VERSION) < VERSION_WITH_SCOPES) return;
  // The rights to files and to ports that it handles, which are none, and its scopes.
  const attributes = new BigUint64Array([0n, 0n, SCOPE_ABSTRACT_UNIX_SOCKET]);
  const ruleset = libc.syscall(SYSCALL.createRuleset, ptr(attributes), attributes.byteLength, 0);
  if (ruleset < 0 || libc.syscall(SYSCALL.restrictSelf, ruleset, 0, 0) < 0) fail("Cannot close abstract sockets");
  libc.close(ruleset);
}

function restoreVariables(): void {
  for (const [name, value = ""] of Object.entries(process.env)) {
    if (!name.startsWith(HELD)) continue;
    libc.setenv(cString(name.slice(HELD.length)), cString(value), 1);
    libc.unsetenv(cString(name));
  }
}

function become(program: string[]): never {
  for (const signal of IGNORED_SIGNALS) libc.signal(signal, null);
  const words = program.map(cString);
  const argv = new BigUint64Array([...words.map((word) => BigInt(ptr(word))), 0n]);
  libc.execvp(words[0] ?? null, argv);
  // The use of `words` here keeps them from being collected before that call.
  fail(`Cannot start ${words[0]?.subarray(0, -1)}`);
}

if (import.meta.main) {
  closeAbstractSockets();
  restoreVariables();
  become(process.argv.slice(2));
}
