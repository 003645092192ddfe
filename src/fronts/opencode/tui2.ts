// OpenCode 2's TUI. The types are the part of `@opencode/plugin/tui` that is used here.
import { connect } from "./connect.ts";
import { COMMAND, Panel } from "./panel.ts";
import { type Choice, KEY_PRIORITY, type Screen } from "./screen.ts";

interface Context {
  renderer: Screen["size"];
  theme: { text: { base: unknown; muted: unknown; feedback: { warning: { base: unknown } } } };
  keymap: { layer(make: () => { mode: "global"; commands: object[]; priority?: number }): void };
  ui: {
    router: { current(): { sessionID?: string } };
    slot(claim: { append: string; render(): object | null }): unknown;
    toast: { show(toast: { message: string; variant: string }): void };
    dialog: Pick<Screen, "prompt"> & {
      select<Value>(request: { title: string; options: Choice<Value>[] }): Promise<Value | undefined>;
      show(render: () => object, onClose: () => void): void;
      set(options: { size: "large" }): void;
    };
  };
}

function screenOf(context: Context): Screen {
  const { dialog, toast } = context.ui;
  const enlarged = <Value>(opened: Promise<Value>) => {
    dialog.set({ size: "large" });
    return opened;
  };
  return {
    select: (title, choices) =>
      enlarged(
        dialog.select({
          title,
          get options() {
            return choices();
          },
        }),
      ),
    prompt: (request) => enlarged(dialog.prompt(request)),
    show: (render) => enlarged(new Promise((resolve) => dialog.show(render, resolve))),
    bind(keys) {
      const commands = Object.entries(keys).map(([bind, run]) => ({ bind, run }));
      context.keymap.layer(() => ({ mode: "global", priority: KEY_PRIORITY, commands }));
    },
    toast: (message, variant) => toast.show({ message, variant }),
    colour(role) {
      const { base, muted, feedback } = context.theme.text;
      return { text: base, muted, warning: feedback.warning.base }[role];
    },
    size: context.renderer,
  };
}

export function drawInOpenCode2(context: Context): () => void {
  const client = connect();
  const panel = new Panel(client, screenOf(context));
  context.ui.slot({
    append: "app",
    render() {
      panel.track(() => context.ui.router.current().sessionID);
      return null;
    },
  });
  context.ui.slot({ append: "prompt.footer.status", render: () => panel.footer() });
  const { id, title, slash: name } = COMMAND;
  const command = { id, title, palette: true, slash: { name }, run: () => void panel.open() };
  context.keymap.layer(() => ({ mode: "global", commands: [command] }));
  return () => client.close();
}
