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
  /** By conversation, on the wall clock, which a harness shares. */
  private readonly leftAt = new Map<string, number>();

  show(screen: Screen): Disposable {
    this.open.add(screen);
    const leave = () => {
      this.open.delete(screen);
      this.leftAt.set(screen.conversation, Date.now());
    };
    return { [Symbol.dispose]: leave };
  }

  hasShown(conversation: string, since: number): boolean {
    return this.viewersOf(conversation).length > 0 || (this.leftAt.get(conversation) ?? 0) >= since;
  }

  /** The processes that show the conversation. */
  viewersOf(conversation: string): number[] {
    return [...this.open].filter((screen) => screen.conversation === conversation).map(({ pid }) => pid);
  }
}
