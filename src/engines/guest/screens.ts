declare module "../../core/operations/operation.ts" {
  interface Offered {
    screens: Screens;
  }
}

interface Screen {
  conversation: string;
  pid: number;
}

/** Which outside conversations a person has on screen. */
export class Screens {
  private readonly open = new Set<Screen>();

  show(screen: Screen): Disposable {
    this.open.add(screen);
    return { [Symbol.dispose]: () => void this.open.delete(screen) };
  }

  /** The processes that show the conversation. */
  viewersOf(conversation: string): number[] {
    return [...this.open].filter((screen) => screen.conversation === conversation).map(({ pid }) => pid);
  }
}
