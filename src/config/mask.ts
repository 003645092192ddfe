export const MASK = "***";

/** Hides the parts of a URL in which keys travel: the user, the password and the query. */
export function maskUrl(url: string): string {
  return url.replace(/(?<=^\w+:\/\/)[^/\\?#]*@/, `${MASK}@`).replace(/\?.*/s, `?${MASK}`);
}
