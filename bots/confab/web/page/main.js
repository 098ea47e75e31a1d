import { App } from "./app.js";
import { byId } from "./dom.js";
import { messageOf } from "./format.js";
import { signIn } from "./sign_in.js";

try {
  new App(await signIn());
} catch (error) {
  Object.assign(byId("unreachable", HTMLElement), { hidden: false, textContent: messageOf(error) });
}
