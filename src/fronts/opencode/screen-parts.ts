// The parts of a `Screen` that are built the same way on both generations.
import { createSignal, onCleanup, untrack } from "solid-js";
import { element, type Render, type Screen } from "./screen.ts";

export interface Renderer extends ReturnType<Screen["size"]> {
  on(event: "resize", run: () => void): unknown;
}

export function sizeOf(renderer: Renderer): Screen["size"] {
  const read = () => ({ width: renderer.width, height: renderer.height });
  const [size, setSize] = createSignal(read());
  renderer.on("resize", () => setSize(read()));
  return size;
}

interface Router {
  isOnPage(): boolean;
  conversation(): string | undefined;
  openPage(): void;
  /** Without an id, the home screen. */
  openConversation(id: string | undefined): void;
}

/** Shows one page at a time, on the plugin's route. */
export class Pages {
  /** Keys that are bound meanwhile are a page's, and must give way to any dialog that opens over it. */
  isDrawing = false;
  private shown: { draw(): object; dismiss(): void; behind: string | undefined } | undefined;

  constructor(private readonly router: Router) {}

  readonly conversation = () => (this.router.isOnPage() ? this.shown?.behind : this.router.conversation());

  readonly open = <Value>(render: Render<Value>) =>
    new Promise<Value | undefined>((resolve) => {
      const behind = this.conversation();
      const finish = (value?: Value) => {
        resolve(value);
        this.router.openConversation(behind);
      };
      this.shown = { draw: () => render(finish), dismiss: () => resolve(undefined), behind };
      this.router.openPage();
    });

  /** The route's content. */
  draw(): object {
    const { shown } = this;
    onCleanup(() => shown?.dismiss());
    this.isDrawing = true;
    try {
      return element("box", { flexGrow: 1, minHeight: 0, paddingTop: 1 }, shown && untrack(shown.draw));
    } finally {
      this.isDrawing = false;
    }
  }
}
