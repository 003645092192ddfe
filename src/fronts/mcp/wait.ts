// How long a guest's call may take. Each wait that runs out costs its model a call, so longer is better.

/** The name that Claude Code gives itself as an MCP client. */
export const CLAUDE_CODE = "claude-code";

/** Many clients give up on a call after a minute. Claude Code moves one to the background after two. */
export const WAIT_SECONDS = { usual: 50, claudeCode: 110 };

export function defaultWaitSecondsFor(client: string | undefined): number {
  return client === CLAUDE_CODE ? WAIT_SECONDS.claudeCode : WAIT_SECONDS.usual;
}
