// An agent knows its files by their paths on this machine, as its rules and its relatives do. The host has others.
import { basename, join } from "node:path";
import { isInside, replaceFolder } from "../../base/files.ts";
import type { Attached } from "../../host/remote/answers.ts";

type Pair = [here: string, there: string];

export class PathNames {
  private readonly own: Pair[];
  private readonly all: Pair[];

  constructor(here: { root: string; temp: string; userHome: string }, there: Attached) {
    this.own = [
      [here.root, there.root],
      [here.temp, join(there.temps, basename(here.temp))],
    ];
    const homes: Pair = [here.userHome, there.userHome];
    this.all = homes.includes("/") ? this.own : [...this.own, homes];
  }

  readonly there = (path: string): string => {
    const [from = "", to = ""] = this.all.find(([here]) => isInside(path, here)) ?? [];
    return to + path.slice(from.length);
  };

  readonly here = (path: string): string => {
    const [to = "", from = ""] = this.all.find(([, there]) => isInside(path, there)) ?? [];
    return to + path.slice(from.length);
  };

  /** For a command, its input or a variable. */
  textThere(text: string): string {
    return this.own.reduce((result, [here, there]) => replaceFolder(result, here, there), text);
  }

  /** For what the host prints. */
  textHere(text: string): string {
    return this.own.reduce((result, [here, there]) => replaceFolder(result, there, here), text);
  }
}
