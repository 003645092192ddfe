import { version } from "../../package.json";

/** Set by the bundler. */
declare const BUILT_AT: number | undefined;

export interface Build {
  version: string;
  /** When it was bundled; 0 when it runs from source. */
  builtAt: number;
}

export const BUILD: Build = { version, builtAt: typeof BUILT_AT === "number" ? BUILT_AT : 0 };
