// OpenCode 1's TUI. The types are the part of `@opencode-ai/plugin/tui` that is used here.
import { createSignal, onCleanup, untrack } from "solid-js";
import { connect } from "./connect.ts";
import { footer } from "./footer.ts";
import { announceRequests, COMMAND, openList } from "./list.ts";
import { type Choice, type Colour, element, KEY_PRIORITY, PAGE_ROUTE, type Render, type Screen } from "./screen.ts";
import { Pages, type Renderer, sizeOf } from "./screen-parts.ts";
import { text } from "./widgets.ts";
import { Workers } from "./workers.ts";

const COLOURS = {
  plain: "text",
  muted: "textMuted",
  busy: "primary",
  attention: "warning",
  good: "success",
  bad: "error",
  selection: "backgroundElement",
} as const satisfies Record<Colour, string>;

/** The footer shares its line with the agent and the model, and on a wide screen the sidebar takes some of that. */
const FOOTER_SHARE = 0.35;
const HOME_FOOTER_COLUMNS = 40;
const NOTICE_MS = 8000;

interface Api {
  renderer: Renderer;
  theme: { current: Record<(typeof COLOURS)[Colour], unknown> };
  route: {
    current: { name: string; params?: { sessionID?: string } };
    register(routes: { name: string; render(): object }[]): unknown;
    navigate(name: string, params?: object): void;
  };
  lifecycle: { onDispose(run: () => void): unknown };
  slots: { register(plugin: { slots: Record<string, () => object | null> }): unknown };
  keymap: {
    registerLayer(layer: { commands?: object[]; bindings?: object[]; priority?: number; mode?: string }): () => void;
  };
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

function screenOf({ ui, theme, renderer, keymap, route }: Api): Screen {
  const dialog = <Value>(render: Render<Value>) =>
    new Promise<Value | undefined>((resolve) => {
      const finish = (value?: Value) => {
        resolve(value);
        ui.dialog.clear();
      };
      ui.dialog.replace(
        () => untrack(() => render(finish)),
        () => resolve(undefined),
      );
      ui.dialog.setSize("large");
    });
  const openConversation = (sessionID?: string) => route.navigate(sessionID ? "session" : "home", { sessionID });
  const pages = new Pages({
    isOnPage: () => route.current.name === PAGE_ROUTE,
    conversation: () => route.current.params?.sessionID,
    openPage: () => route.navigate(PAGE_ROUTE),
    openConversation,
  });
  // OpenCode draws toasts only on its own routes.
  const [notice, setNotice] = createSignal("");
  const screen: Screen = {
    select: (title, options) =>
      dialog((finish) => ui.DialogSelect({ title, options, onSelect: ({ value }) => finish(value) })),
    prompt: ({ description, ...rest }) =>
      dialog((onConfirm) =>
        ui.DialogPrompt({ ...rest, description: () => text(screen, "plain", description), onConfirm }),
      ),
    dialog,
    page: pages.open,
    conversation: pages.conversation,
    openConversation,
    bind(keys) {
      const bindings = Object.entries(keys).map(([key, run]) => ({ key, cmd: () => void run() }));
      onCleanup(keymap.registerLayer({ priority: KEY_PRIORITY, bindings, ...(pages.isDrawing && { mode: "base" }) }));
    },
    toast(message, variant) {
      ui.toast({ message, variant });
      setNotice(message);
      setTimeout(() => notice() === message && setNotice(""), NOTICE_MS).unref();
    },
    colour: (role) => theme.current[COLOURS[role]],
    size: sizeOf(renderer),
  };
  const drawNotice = () =>
    text(screen, "attention", notice, { flexShrink: 0, marginLeft: 2, visible: () => notice() !== "" });
  route.register([{ name: PAGE_ROUTE, render: () => element("box", { flexGrow: 1 }, pages.draw(), drawNotice()) }]);
  return screen;
}

export async function drawInOpenCode1(api: Api): Promise<void> {
  const calls = connect();
  const screen = screenOf(api);
  const ui = { calls, screen, workers: new Workers(calls, screen), isListOpen: false };
  api.lifecycle.onDispose(() => calls.close());
  api.slots.register({
    slots: {
      app() {
        ui.workers.track();
        announceRequests(ui);
        return null;
      },
      session_prompt_right: () => footer(ui, () => screen.size().width * FOOTER_SHARE),
      home_prompt_right: () => footer(ui, () => HOME_FOOTER_COLUMNS),
    },
  });
  const { id: name, title, slash: slashName, key } = COMMAND;
  api.keymap.registerLayer({
    commands: [{ name, title, namespace: "palette", slashName, run: () => void openList(ui) }],
    bindings: [{ key, cmd: name }],
  });
}
