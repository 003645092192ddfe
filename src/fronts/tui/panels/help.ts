import { hang, wrap } from "../draw/lines.ts";
import { bold, cyan } from "../draw/style.ts";
import { Pager } from "./pager.ts";
import type { Panel } from "./panel.ts";

const KEYS = {
  enter: "Send; during a run, steer it",
  "shift+enter": "New line (also ctrl+j, or \\ then enter)",
  "↑ ↓": "Earlier messages",
  "@": "Name a file; an image is attached",
  "!": "Run a command of your own; the agent sees the output",
  "ctrl+v": "Attach the clipboard's image",
  esc: "Interrupt this agent alone",
  "ctrl+t": "List the agents",
  "ctrl+p": "Go to this agent's parent",
  "ctrl+g": "Open a workflow's panel",
  "ctrl+o": "Unfold or fold every row; a click does one",
  "pgup pgdn": "Scroll, as the wheel does",
  "shift+tab": "Turn plan mode on or off",
  "ctrl+c": "Clear the editor; twice to quit",
};

export function helpPager(commands: { name: string; argument?: string; summary: string }[]): Panel {
  const slashes = commands.map(({ name, argument = "", summary }) => [`/${name} ${argument}`, summary]);
  const rows: string[][] = [["Keys"], ...Object.entries(KEYS), [""], ["Commands"], ...slashes];
  return new Pager("Help", rows, ([name = "", does], width) =>
    does ? hang(`  ${cyan(name.padEnd(17))}`, wrap(does, width - 19)) : [bold(name)],
  );
}
