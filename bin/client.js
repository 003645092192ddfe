// What Node gets for `import "coppice"`. The package ships TypeScript and has no build step, so its own Bun compiles
// the client here, which takes a few milliseconds.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const at = (path) => fileURLToPath(new URL(path, import.meta.url));
const here = `--define=import.meta.dirname=${JSON.stringify(at("../src/client"))}`;
const code = execFileSync(at("bun"), ["build", at("../src/client/node.ts"), "--target=node", here], { cwd: at("..") });

const source = `${code}\n//# sourceURL=coppice`;

export const { Client, Refusal } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
