import { stored } from "../browser/stored";

/** A token or an API key. Unlike a cookie, it is never sent unasked, so no other site can act with it. */
export const credential = stored("credential");
