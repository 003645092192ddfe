/** Environment variables. A tree runs in those of its client, so nothing below the fronts reads `process.env`. */
export type Env = Readonly<Record<string, string>>;
