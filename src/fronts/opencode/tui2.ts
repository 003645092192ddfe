// OpenCode 2's TUI. The types are the part of `@opencode/plugin/tui` that is used here.
import { untrack } from "solid-js";
import { connect } from "./connect.ts";
import { footer } from "./footer.ts";
import { announceRequests, COMMAND, openList } from "./list.ts";
import { type Choice, type Colour, element, KEY_PRIORITY, PAGE_ROUTE, type Screen } from "./screen.ts";
import { Pages, type Renderer, sizeOf } from "./screen-parts.ts";
import { Workers } from "./workers.ts";

/** What is left of the screen's width beside the sidebar or the home screen's own status. */
const FOOTER_SHARE = 0.6;

type Route = { type: "home" } | { type: "session"; sessionID: string } | { type: "plugin"; name: string };

interface Context {
  renderer: Renderer;
  theme: {
    text: {
      base: unknown;
      muted: unknown;
      feedback: Record<"info" | "warning" | "success" | "error", { base: unknown }>;
    };
    background: { raised: { high: unknown } };
  };
  keymap: { layer(make: () => { mode: "global" | "base"; commands: object[]; priority?: number }): void };
  ui: {
    router: {
      current(): Route;
      navigate(route: Route): void;
      register(page: { name: string; render(): object }): unknown;
    };
    slot(claim: { append: string; render(): object | null }): unknown;
    toast: { show(toast: { message: string; variant: string }): void };
    dialog: Pick<Screen, "prompt"> & {
      select<Value>(request: { title: string; options: Choice<Value>[] }): Promise<Value | undefined>;
      show(render: () => object, onClose: () => void): void;
      set(options: { size: "large" }): void;
      clear(): void;
    };
  };
}

function coloursOf({ text, background }: Context["theme"]): Record<Colour, unknown> {
  const { info, warning, success, error } = text.feedback;
  const tones = { busy: info.base, attention: warning.base, good: success.base, bad: error.base };
  return { ...tones, plain: text.base, muted: text.muted, selection: background.raised.high };
}

function screenOf(context: Context): Screen {
  const { dialog, toast, router } = context.ui;
  const enlarged = <Value>(opened: Promise<Value>) => {
    dialog.set({ size: "large" });
    return opened;
  };
  const openConversation = (sessionID?: string) =>
    router.navigate(sessionID ? { type: "session", sessionID } : { type: "home" });
  const pages = new Pages({
    isOnPage: () => router.current().type === "plugin",
    conversation() {
      const route = router.current();
      return route.type === "session" ? route.sessionID : undefined;
    },
    openPage: () => router.navigate({ type: "plugin", name: PAGE_ROUTE }),
    openConversation,
  });
  router.register({ name: PAGE_ROUTE, render: () => pages.draw() });
  return {
    select: (title, options) => enlarged(dialog.select({ title, options })),
    prompt: (request) => enlarged(dialog.prompt(request)),
    dialog: (render) =>
      enlarged(
        new Promise((resolve) => {
          const draw = () =>
            render((value) => {
              resolve(value);
              dialog.clear();
            });
          dialog.show(
            () => untrack(draw),
            () => resolve(undefined),
          );
        }),
      ),
    page: pages.open,
    conversation: pages.conversation,
    openConversation,
    bind(keys) {
      const commands = Object.entries(keys).map(([bind, run]) => ({ bind, run: () => void run() }));
      const mode = pages.isDrawing ? "base" : "global";
      context.keymap.layer(() => ({ mode, priority: KEY_PRIORITY, commands }));
    },
    toast: (message, variant) => toast.show({ message, variant }),
    colour: (role) => coloursOf(context.theme)[role],
    size: sizeOf(context.renderer),
  };
}

export function drawInOpenCode2(context: Context): () => void {
  const calls = connect();
  const screen = screenOf(context);
  const ui = { calls, screen, workers: new Workers(calls, screen), isListOpen: false };
  context.ui.slot({
    append: "app",
    render() {
      ui.workers.track();
      announceRequests(ui);
      return null;
    },
  });
  const drawFooter = () => footer(ui, () => screen.size().width * FOOTER_SHARE);
  // The line below the prompt has no room to spare while the conversation is busy.
  context.ui.slot({
    append: "session.composer.top",
    render: () => element("box", { alignItems: "flex-end" }, drawFooter()),
  });
  context.ui.slot({ append: "home.footer.status", render: drawFooter });
  const { id, title, slash: name, key: bind } = COMMAND;
  const command = { id, title, bind, palette: true, slash: { name }, run: () => void openList(ui) };
  context.keymap.layer(() => ({ mode: "global", commands: [command] }));
  return () => calls.close();
}
