// Which variables are secrets. Provider keys, which are secrets too, are listed in models/keys.ts.
import { existsSync } from "node:fs";

/** Matches at the end of a word of the name: PGPASSWORD and AUTH_TOKEN_2, but not GIT_AUTHOR_EMAIL or KEYTIMEOUT. */
const SECRET_WORD =
  /(KEYS?|TOKENS?|SECRETS?|PASS(WORDS?|WD|PHRASE|CODE)?|CREDENTIALS?|CREDS|AUTH(ORIZATION)?|COOKIES?|_PWD?|_PAT|DSN|WEBHOOK|JWT|BEARER|SALT|CONNECTION_?STRING)(?![A-Z])/;
/** Names with such a word that only say where a secret is, or how it is used. */
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|HOME|SOCK|SOCKET|HOST|PORT|DOMAIN|USER|USERNAME|EMAIL|NAME|TYPE|MODE|METHOD|HELPER|STORE|ENABLED|TTL|TIMEOUT|LENGTH|EXPIRATION|OPTS|COMMAND)$|ASKPASS|BYPASS|PUBLIC_KEY|(^|_)MAX_|^GIT_CONFIG_KEY_\d|^PASSWORD_STORE_|^SSH_AUTH_/;
const SWITCH = /^(|0|1|true|false|yes|no|on|off)$/i;

/** It starts only at a word that runs up to an `@`, so that a long text is scanned once. */
export const URL_PASSWORD = /(?<![^\s@])(?=[^\s@]*@)[^\s@]*?:\/\/[^/\s:@]*:([^\s@]+)@/;

const SECRET_VALUES = [
  // A login in a URL. Over SSH, a user's name alone is none.
  /(?<!ssh):\/\/[^/\s@]+@/,
  URL_PASSWORD,
  // In a connection string, a query, options or JSON.
  /(password|passwd|;pwd|secret|token|(api|access|account)[_-]?key|[?&](key|sig))["']?\s*[=:]\s*["']?[\w+/%-]/i,
  /authorization\s*[=:]|\bbearer \S|PRIVATE KEY-----/i,
  /^(sk[-_]|rk_|gh[opsu]_|github_pat_|glpat-|xox[a-z]-|hf_|AIza|eyJ)[\w.-]{16}/,
];

/** One long run of letters and digits, as a generated key is: in hex, or with both cases. */
const RANDOM = /^(?=.*\d)([\da-f]{32,}|(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z\d]{16})[\w+-][\w+/-]{19,}={0,2})$/;
/** Names of what looks random and is no secret. */
const IDENTIFIER =
  /(^|_)(ID|UUID|SHA\d*|COMMIT|REV|REVISION|REF|HASH|DIGEST|CHECKSUM|VERSION|SESSION|BRANCH|TAG)(_|$)/i;

/** What a terminal, an editor, a shell's plugin or a harness such as OpenCode makes up for one session. */
const OF_A_SESSION =
  /^(VSCODE|CURSOR|ITERM2?|KITTY|WEZTERM|WARP|GHOSTTY|ZED|STARSHIP|ATUIN|DIRENV|__MISE|JPY|OP_SESSION|OPENCODE_SERVER|COPPICE)_|^BW_SESSION$|^XDG_SESSION_COOKIE$|^CLAUDE_CODE_\w*(SESSION|MESSAGING)/;
/** Such variables that hold a secret, or a copy of the whole environment, under a name that does not say so. */
const SESSION_SECRET = /^(OP_SESSION_\w+|BW_SESSION|DIRENV_DIFF|__MISE_DIFF|COPPICE_MCP_SERVERS)$/;

/** For a variable, an option or a setting, in any style: NPM_TOKEN, --api-key, authToken. */
export function isSecretName(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|\W/g, "_").toUpperCase();
  return SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words);
}

export function isSecretValue(value: string): boolean {
  return SECRET_VALUES.some((pattern) => pattern.test(value));
}

/** Whether a variable's value must stay off the disk. */
export function isSecret(name: string, value: string): boolean {
  if (SESSION_SECRET.test(name) || isSecretValue(value)) return true;
  if (RANDOM.test(value) && !IDENTIFIER.test(name) && !ABOUT_A_SECRET.test(name)) return true;
  if (!isSecretName(name) || SWITCH.test(value)) return false;
  // GOOGLE_APPLICATION_CREDENTIALS names a file, but a key in base64 may begin with a slash too.
  return !(value.startsWith("/") && existsSync(value));
}

/** No other shell can have such a secret, so nothing may wait for it. */
export function differsInEachShell(name: string): boolean {
  return OF_A_SESSION.test(name);
}
