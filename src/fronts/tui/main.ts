import { getKeybindings, ProcessTerminal, TuiAltScreen } from "@earendil-works/pi-tui";
import { plural, printable } from "../../base/text.ts";
import { isBusy } from "../view/labels.ts";
import { Alerts } from "./alerts.ts";
import { App, type Launch } from "./app.ts";
import { SPIN_MS } from "./draw/style.ts";
import { openWorkflow } from "./panels/workflow.ts";
import { Screen } from "./screen.ts";
import { askForSetup } from "./setup.ts";

const HISTORY_TREES = 10;
const [SAVE_TITLE, RESTORE_TITLE] = ["\x1b[22;0t", "\x1b[23;0t"];

/** Runs the UI until the user quits. However it ends, the terminal is restored before anything is printed. */
export async function runTui(launch: Launch, print: (text: string) => void): Promise<void> {
  const terminal = new ProcessTerminal();
  const tui = new TuiAltScreen(terminal, false, undefined, { wheelScrollLines: 3 });
  const app = new App(tui, launch, openWorkflow);
  const screen = new Screen(app);
  const alerts = new Alerts(app, terminal);
  const start = () => {
    terminal.write(SAVE_TITLE);
    tui.start();
    // A frame that was due when it stopped would keep it from asking for another.
    tui.requestRender(true);
  };
  const stop = () => {
    tui.stop({ preserveScreen: true });
    terminal.write(RESTORE_TITLE);
  };
  app.lendTerminal = (use) => {
    stop();
    return use().finally(start);
  };
  process.on("uncaughtException", app.ended.reject).on("unhandledRejection", app.ended.reject);
  // SIGHUP is left to end the process, since there is then no terminal to restore.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => app.ended.resolve());
  tui.setSuspendSignalHandler(() => {
    stop();
    process.once("SIGCONT", start).kill(process.pid, "SIGSTOP");
  });
  // Its search reads a scroll view of its own, and the screen has none.
  getKeybindings().setUserBindings({ "tui.altScreen.search": [] });
  tui.setLayoutRoot(screen);
  tui.setFocus(screen);
  const ticker = setInterval(() => {
    alerts.check();
    if (app.shell || app.agents.some(isBusy)) app.redraw();
  }, SPIN_MS);
  try {
    start();
    app.start();
    app.attempt(async () => {
      for (const text of await earlierMessages(launch)) screen.composer.remember(text);
    });
    app.attempt(() => askForSetup(app));
    await app.ended.promise;
  } finally {
    process.off("uncaughtException", app.ended.reject).off("unhandledRejection", app.ended.reject);
    clearInterval(ticker);
    stop();
    const draft = screen.composer.editor.getExpandedText();
    for (const { text } of app.outbox.messages) print(`This may not have been sent:\n${printable(text)}\n`);
    if (draft.trim()) print(`This was not sent:\n${printable(draft)}\n`);
    if (app.agent) print(exitMessage(app, app.agent.root));
  }
}

/** For the editor's history, oldest first: what the user said to the latest trees, and to the agent being opened. */
async function earlierMessages({ calls, agent }: Launch): Promise<string[]> {
  const trees = (await calls.call("trees", { limit: HISTORY_TREES })).toReversed();
  const pages = await Promise.all([
    ...trees.map(({ root }) => calls.call("transcript", { target: root.id, after: 0, limit: 4 })),
    ...[agent ?? trees.at(-1)?.root].map((last) => (last ? calls.call("transcript", { target: last.id }) : [])),
  ]);
  return pages
    .flat()
    .flatMap(({ body }) => (body.kind === "mail" && body.mail.kind === "user" ? [body.mail.text] : []));
}

function exitMessage({ agents }: App, rootId: string): string {
  const busy = agents.filter(isBusy).length;
  const back = `  coppice --agent ${rootId}`;
  if (busy === 0) return `To go on with this conversation:\n${back}`;
  const running = `${plural(busy, "agent")} ${busy === 1 ? "is" : "are"} still running.`;
  return `${running}\n${back}  # to come back\n  coppice stop ${rootId}     # to stop them`;
}
