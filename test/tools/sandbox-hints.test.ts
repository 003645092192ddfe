import { expect, test } from "bun:test";
import { sandboxHint } from "../../src/tools/sandbox-hints.ts";

test.each([
  ["npm install 2>&1 | tail", "getaddrinfo EAI_AGAIN", "network: true"],
  ["make install; echo $?", "cp: /usr/bin/x: Read-only file system", "unsandboxed: true"],
  ["echo 1 > /etc/x; ls", "bash: /etc/x: Read-only file system", "unsandboxed: true"],
  ["grep -r system docs | head", "Read-only file system", undefined],
  ["npm test | tail", "passed: retries after ENOTFOUND", undefined],
  ["make", "warning: Read-only file system", undefined],
])("%j, which prints %j and exits with 0, gets the hint %j", (command, output, hint) => {
  const policy = { network: false, writable: ["/project", "/temp"] };
  expect(sandboxHint(command, { output, exitCode: 0 }, policy)).toEqual(hint && expect.stringContaining(hint));
});
