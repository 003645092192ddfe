import { shellWord } from "../../base/text.ts";
import { decoded } from "./coerce.ts";

const SHELL = /^(\/(usr\/)?bin\/)?(ba)?sh$/;
/** A job is waited for, which for a server would be until its timeout. */
const SERVER =
  /(?<![\w./-])(dev|serve|runserver|server|start|watch|--watch|preview|vite|uvicorn|gunicorn|nodemon|http\.server|flask run|tail -f)(?![\w./-])|\bserver\.\w+\s*$/;
/** Nobody waits this many seconds for a command in the foreground. */
const SURELY_MS = 7200;
export const TIMEOUT_SECONDS_MAX = 86_400;

export function bashShape(fields: Record<string, unknown>): Record<string, unknown> {
  const { workdir, run_in_background: detached, timeout_ms: timeoutMs, ...rest } = fields;
  const command = commandOf(rest.command);
  if (typeof command !== "string" || (workdir !== undefined && typeof workdir !== "string")) return fields;
  const shaped: Record<string, unknown> = { ...rest, command: workdir ? inFolder(workdir, command) : command };

  const background = decoded(rest.background ?? detached);
  if (background === true) shaped.background = SERVER.test(command) ? "service" : "job";
  else if (background === false) delete shaped.background;
  else if (background !== undefined) shaped.background = background;

  const timeout = Number(rest.timeout);
  // Whoever names a job or a service has read the schema, and may well mean hours.
  const isMs = typeof background === "string" ? timeout > TIMEOUT_SECONDS_MAX : isLikeMs(timeout);
  if (timeoutMs !== undefined) shaped.timeout = Number(timeoutMs) / 1000;
  else if (isMs) shaped.timeout = timeout / 1000;
  if (shaped.timeout === 0) delete shaped.timeout;

  if (SHELL.test(String(rest.shell))) delete shaped.shell;
  if (rest.sandbox_permissions === "require_escalated") {
    delete shaped.sandbox_permissions;
    shaped.unsandboxed = true;
  }
  return shaped;
}

function isLikeMs(timeout: number): boolean {
  return timeout % 1000 === 0 || timeout > SURELY_MS;
}

/** Codex gives a program and its arguments, most often `bash -lc SCRIPT`. */
function commandOf(given: unknown): unknown {
  const words = typeof given === "string" && given.trimStart().startsWith("[") ? decoded(given) : given;
  if (!Array.isArray(words) || words.length === 0 || !words.every((word) => typeof word === "string")) return given;
  const [program = "", flag = "", script] = words;
  if (words.length === 1) return program;
  return words.length === 3 && SHELL.test(program) && /^-l?c$/.test(flag) ? script : words.map(shellWord).join(" ");
}

/** The move is part of the command, so rules judge it, and a person sees it, as they would any `cd`. */
function inFolder(folder: string, command: string): string {
  if (folder === ".") return command;
  const [, home = "", path = ""] = /^(~(?:\/|$))?(.*)$/s.exec(folder) ?? [];
  const target = home + (path && shellWord(!home && path.startsWith("-") ? `./${path}` : path));
  // Without the braces, what follows a `;` would run in the wrong folder if the `cd` failed.
  const isOneList = !/[;\n#&]|\|\|/.test(command.replaceAll("&&", ""));
  return `cd ${target} && ${isOneList ? command : `{\n${command}\n}`}`;
}
