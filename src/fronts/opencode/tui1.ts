// OpenCode 1's TUI. The types are the part of `@opencode-ai/plugin/tui` that is used here.
import { onCleanup } from "solid-js";
import { connect } from "./connect.ts";
import { COMMAND, Panel } from "./panel.ts";
import { type Choice, element, KEY_PRIORITY, type Screen } from "./screen.ts";

interface Api {
  renderer: Screen["size"];
  theme: { current: Record<"text" | "textMuted" | "warning", unknown> };
  route: { current: { name: string; params?: { sessionID?: string } } };
  lifecycle: { onDispose(run: () => void): unknown };
  slots: { register(plugin: { slots: Record<string, () => object | null> }): unknown };
  keymap: { registerLayer(layer: { commands?: object[]; bindings?: object[]; priority?: number }): () => void };
  ui: {
    toast(toast: { message: string; variant: string }): void;
    dialog: { replace(render: () => object, onClose: () => void): void; clear(): void; setSize(size: "large"): void };
    DialogSelect<Value>(props: {
      title: string;
      options: Choice<Value>[];
      onSelect(choice: Choice<Value>): void;
    }): object;
    DialogPrompt(props: {
      title: string;
      description(): object;
      placeholder: string;
      onConfirm(text: string): void;
    }): object;
  };
}

function screenOf({ ui, theme, renderer, keymap }: Api): Screen {
  const dialog = <Value>(render: (finish: (value: Value) => void) => object) =>
    new Promise<Value | undefined>((resolve) => {
      const finish = (value: Value) => {
        resolve(value);
        ui.dialog.clear();
      };
      ui.dialog.replace(
        () => render(finish),
        () => resolve(undefined),
      );
      ui.dialog.setSize("large");
    });
  return {
    select: (title, choices) =>
      dialog((finish) =>
        ui.DialogSelect({
          title,
          get options() {
            return choices();
          },
          onSelect: ({ value }) => finish(value),
        }),
      ),
    prompt: ({ description, ...rest }) =>
      dialog((onConfirm) =>
        ui.DialogPrompt({
          ...rest,
          description: () => element("text", { fg: theme.current.text }, description),
          onConfirm,
        }),
      ),
    show: (render) => dialog<void>(render),
    bind(keys) {
      const bindings = Object.entries(keys).map(([key, cmd]) => ({ key, cmd }));
      onCleanup(keymap.registerLayer({ priority: KEY_PRIORITY, bindings }));
    },
    toast: (message, variant) => ui.toast({ message, variant }),
    colour: (role) => theme.current[role === "muted" ? "textMuted" : role],
    size: renderer,
  };
}

export async function drawInOpenCode1(api: Api): Promise<void> {
  const client = connect();
  const panel = new Panel(client, screenOf(api));
  api.lifecycle.onDispose(() => client.close());
  api.slots.register({
    slots: {
      app() {
        panel.track(() => api.route.current.params?.sessionID);
        return null;
      },
      session_prompt_right: () => panel.footer(),
    },
  });
  const { id: name, title, slash: slashName } = COMMAND;
  api.keymap.registerLayer({
    commands: [{ name, title, namespace: "palette", slashName, run: () => void panel.open() }],
  });
}
