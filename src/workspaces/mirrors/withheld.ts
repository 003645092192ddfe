// The files of a worktree that do not go to its host.
import { join } from "node:path";
import { textAt } from "../../base/files.ts";
import type { HostSettings } from "../../config/hosts.ts";
import { isEnvFile } from "../../permissions/sensitive-files.ts";
import type { Worktree } from "../copies/worktree.ts";
import { withinAny } from "../snapshots/disk.ts";
import { isInGitFolder } from "./git-state.ts";
import type { ReplicaRules } from "./replica.ts";

const REMEMBERED_MAX = 1000;
/** A shorter one is a stand-in for a local model's server, and could be in any file. */
const KEY_CHARS_MIN = 16;
/** Settings files that hold a key only in some projects, and what shows that one does. */
const MAY_HOLD_KEYS: [name: RegExp, key: RegExp][] = [
  [
    /(^|\/)(\.coppice\/config\.json|opencode\.jsonc?|\.?mcp\.json|\.claude\/settings\.json)$/,
    /(key|token|secret|password|authorization)"\s*:\s*"(?!(Bearer )?[${"])/i,
  ],
  [/\/\.git\/(modules\/.+\/)?config$/, /https?:\/\/[^/\s]*@|extraheader/i],
  [/(^|\/)\.npmrc$/, /_(authToken|auth|password)\s*=\s*(?!\s|"?\$)/],
  [/(^|\/)(\.envrc|\.netrc|\.pypirc|\.claude\/settings\.local\.json)$/, /key|token|secret|password/i],
];

interface Private {
  /** What the rules do not let the agent read, by paths from the top. */
  hidden: string[];
  providerKeys: string[];
}

/** What the host itself wrote is no secret from it, and must come back to it. */
export function withholding(
  worktree: Worktree,
  { envFiles = [] }: HostSettings,
  { hidden, providerKeys }: Private,
): ReplicaRules {
  const globs = envFiles.map((pattern) => new Bun.Glob(pattern.replace(/^\.?\//, "")));
  const isHidden = withinAny(hidden);
  const mayBeSecret = (path: string) =>
    !isInGitFolder(path) && (isEnvFile(path) || MAY_HOLD_KEYS.some(([name]) => name.test(path)));
  const keys = providerKeys.filter((key) => key.length >= KEY_CHARS_MIN);
  return {
    withholds(path, { id }) {
      if (isHidden(path)) return true;
      if (!mayBeSecret(path) || worktree.record?.fromHost?.includes(id)) return false;
      const text = textAt(join(worktree.top, path)) ?? "";
      if (keys.some((key) => text.includes(key))) return true;
      const isSecret = isEnvFile(path) || MAY_HOLD_KEYS.some(([name, key]) => name.test(path) && key.test(text));
      return isSecret && !globs.some((glob) => glob.match(path));
    },
    onReceived(batch) {
      const ids = [...batch].flatMap(([path, version]) => (version && mayBeSecret(path) ? version.id : []));
      if (ids.length > 0)
        worktree.update({ fromHost: [...(worktree.record?.fromHost ?? []), ...ids].slice(-REMEMBERED_MAX) });
    },
  };
}
