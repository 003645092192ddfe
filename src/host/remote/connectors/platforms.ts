export interface PinnedPackage {
  name: string;
  version: string;
  integrity: string;
}

/** The makers' npm packages of Bun and ripgrep. An installed Coppice has no lock file, so a test holds these to ours. */
export const PLATFORMS = {
  "linux-x64": {
    bun: {
      name: "@oven/bun-linux-x64",
      version: "1.5.0",
      integrity: "sha512-D42dKQKqEJGGJ7ECSHkF8BV2M/nTP6ZJPr1p1ph3LHo79R4WPicLRDewd9O7yLRnExExNmr033YebWE8INHAPg==",
    },
    rg: {
      name: "@vscode/ripgrep-linux-x64",
      version: "1.18.0",
      integrity: "sha512-mQ3bVrUpnD2vs7QT0vX90Lt0cnUq467uFtEktIdsJJmW296RoSULRGqWgzG1AKxyBpNDD6l4ZO4qKf6SgyC23Q==",
    },
  },
  "linux-arm64": {
    bun: {
      name: "@oven/bun-linux-aarch64",
      version: "1.5.0",
      integrity: "sha512-2wuCl4uzDRyEcce91YcO/znzgCJPHNQ4tWp8tA24hreFW0jVlOwochNZ4ikPQ7rLFuh13ZpnWj766m3JcrVYhQ==",
    },
    rg: {
      name: "@vscode/ripgrep-linux-arm64",
      version: "1.18.0",
      integrity: "sha512-lQ/5zTG++U0E3IhVgS4EPTTn/U4okncaRMM5GOFfOYZywS4nuD31GhkHbNYlDk5CuDC68+hYJ0/eQeyCKJDA+g==",
    },
  },
  "darwin-x64": {
    bun: {
      name: "@oven/bun-darwin-x64",
      version: "1.5.0",
      integrity: "sha512-89GflEv5byPV6J6z+Zxu0l6HOxoNp69bY1gDezNp9Cxjb1Oy+ZHf8+9XrOfEdPxgAItKGsQBzaJTGtHdFYEJRg==",
    },
    rg: {
      name: "@vscode/ripgrep-darwin-x64",
      version: "1.18.0",
      integrity: "sha512-25b4gWbL138dGuQU244ebCKKc0q05ULBMoFSz9oAEUHNeqK/lOJViDS7DRvbDazzAzSEdan391Znks/R5mkaTQ==",
    },
  },
  "darwin-arm64": {
    bun: {
      name: "@oven/bun-darwin-aarch64",
      version: "1.5.0",
      integrity: "sha512-4TxAYZCfVYcbjWLSCJQHnSHy6MO+XcVeyntguKYiUZfuYsQAVb3M0urLb4e6GkUosL6r3hfbZUwvjKTiG3uNNQ==",
    },
    rg: {
      name: "@vscode/ripgrep-darwin-arm64",
      version: "1.18.0",
      integrity: "sha512-r3ktHSvbFycQNF6sl7sNDPocpsI7J+mEzh1IaZFkY0spm3k2Z9t8hPAeOK7+p0l6p6/swkQC14XWX01low+94Q==",
    },
  },
} satisfies Record<string, Record<"bun" | "rg", PinnedPackage>>;

export type Platform = keyof typeof PLATFORMS;

/** From bash's `$MACHTYPE`, such as `x86_64-pc-linux-gnu`. Undefined for a machine that has no Bun of ours, as with musl. */
export function platformOf(machineType: string): Platform | undefined {
  const cpu = /^x86_64-/.test(machineType) ? "x64" : /^(aarch64|arm64)-/.test(machineType) ? "arm64" : undefined;
  const system = /-linux(-gnu)?$/.test(machineType) ? "linux" : /-darwin/.test(machineType) ? "darwin" : undefined;
  return cpu && system && `${system}-${cpu}`;
}
