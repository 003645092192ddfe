/** For the user, by name. */
export const workspaceOperations = {};

/** For agents. */
export const workspaceTools = [];
