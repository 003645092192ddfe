// Where each program keeps its user's settings, and what Coppice puts there.
import { join } from "node:path";
import type { Env } from "../../../base/env.ts";
import { targetAt } from "../../../base/files.ts";
import { userPaths } from "../../../config/lookup.ts";
import { MARK_VARIABLE } from "../../../host/local/processes/marks.ts";
import { providerVariables } from "../../../models/keys.ts";
import { addMember, BLANK_JSON, nodeAt, removeMember, replaceValue } from "./json-edit.ts";
import { addServer, removeServer } from "./toml-edit.ts";

/** Both edits are idempotent. They refuse with what is wrong with the text. */
export interface SettingsFile {
  path: string;
  /** The text of a file that has to be made. */
  blank: string;
  add(text: string): string;
  remove(text: string): string;
}

interface Program {
  command: string;
  name: string;
  advice: string;
  /** `root` is the package's folder. */
  files(env: Env, root: string, removes: boolean): SettingsFile[];
}

const NEEDS_MODEL = "Workers use Coppice's own model: `coppice doctor` says whether there is one.";
const CODEX_WAIT_SECONDS = 600;
/** Codex gives a server only a few variables, and those that are named here. */
const CODEX_VARIABLES = [
  ...["COPPICE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", MARK_VARIABLE],
  ...["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"],
];

export const PROGRAMS: Program[] = [
  {
    command: "opencode",
    name: "OpenCode",
    advice: "Restart OpenCode.\nIts model then has the agent tools, and /coppice lists a conversation's workers.",
    // OpenCode 1 lists its TUI's plugins apart.
    files: (env, root, removes) =>
      ["opencode", "tui"].flatMap((name) => {
        const paths = [`${name}.jsonc`, `${name}.json`].flatMap((file) => userPaths(env, "opencode", file));
        const chosen = removes ? paths : [...paths.filter(targetAt), ...paths.slice(-1)].slice(0, 1);
        return chosen.map((path) => pluginList(path, join(root, "src/opencode")));
      }),
  },
  {
    command: "claude",
    name: "Claude Code",
    advice: `Restart Claude Code; /mcp then lists coppice.\n${NEEDS_MODEL}`,
    files: (env, root) => [claudeFile(join(env.CLAUDE_CONFIG_DIR || env.HOME || "", ".claude.json"), launcherOf(root))],
  },
  {
    command: "codex",
    name: "Codex",
    advice: `Restart Codex; /mcp then lists coppice.\n${NEEDS_MODEL}`,
    files(env, root) {
      const entry = {
        command: launcherOf(root),
        args: ["mcp", "--wait", String(CODEX_WAIT_SECONDS)],
        tool_timeout_sec: CODEX_WAIT_SECONDS + 60,
        env_vars: [...CODEX_VARIABLES, ...providerVariables()],
      };
      const edits = { blank: "", add: (text: string) => addServer(text, entry), remove: removeServer };
      return userPaths(env, "codex", "config.toml").map((path) => ({ path, ...edits }));
    },
  },
];

function launcherOf(root: string): string {
  return join(root, "bin/coppice");
}

/** An entry from before the package moved is ours too. */
function pluginList(path: string, folder: string): SettingsFile {
  const isOurs = (value: unknown) => value === folder || /coppice[^/]*\/src\/opencode\/?$/i.test(String(value));
  const find = (text: string) =>
    nodeAt(text, ["plugin"])
      ?.children?.map((item) => ({ item, name: item.type === "array" ? (item.children?.[0] ?? item) : item }))
      .find(({ name }) => isOurs(name.value));
  return {
    path,
    blank: BLANK_JSON,
    add(text) {
      const found = find(text);
      return found ? replaceValue(text, found.name, folder) : addMember(text, "plugin", undefined, folder);
    },
    remove(text) {
      const found = find(text);
      return found ? removeMember(text, found.item) : text;
    },
  };
}

/** Of an entry that is there already, only the command is brought up to date. The rest may be the user's. */
function claudeFile(path: string, command: string): SettingsFile {
  const at = (text: string, ...keys: (string | number)[]) => nodeAt(text, ["mcpServers", "coppice", ...keys]);
  const remove = (text: string) => {
    const property = at(text)?.parent;
    return property ? removeMember(text, property) : text;
  };
  return {
    path,
    blank: BLANK_JSON,
    add(text) {
      const named = at(text, "args", 0)?.value === "mcp" && at(text, "command");
      if (named) return replaceValue(text, named, command);
      return addMember(remove(text), "mcpServers", "coppice", { type: "stdio", command, args: ["mcp"] });
    },
    remove,
  };
}
