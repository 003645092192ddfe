/** Where an agent's files are and its commands run. */
export interface Host {
  readonly platform: NodeJS.Platform;
}
