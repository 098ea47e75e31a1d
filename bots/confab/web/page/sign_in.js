/** @import {Account} from "./types.js" */
import { forgetKey, hasStatus, requestJson, storeKey } from "./api.js";
import { byId } from "./dom.js";
import { messageOf } from "./format.js";

/** @param {unknown} error */
function faultOfKey(error) {
  if (hasStatus(error, 401)) return "The server does not know that key.";
  return hasStatus(error, 400) ? "That key is a service’s. Use one that belongs to a user." : messageOf(error);
}

/**
 * Asks until the server takes a key.
 * @returns {Promise<Account>}
 */
export function askForKey() {
  forgetKey();
  const dialog = byId("key-dialog", HTMLDialogElement);
  const field = byId("key", HTMLInputElement);
  const fault = byId("key-fault", HTMLElement);
  dialog.onclose = () => dialog.showModal();
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => {
    byId("key-form", HTMLFormElement).onsubmit = async (event) => {
      event.preventDefault();
      const key = field.value.trim();
      try {
        if (/[^ -~]/.test(key)) throw new Error("a key has only ASCII characters; copy it again");
        const account = await requestJson("bots", { key });
        storeKey(key, byId("remember", HTMLInputElement).checked);
        field.value = fault.textContent = "";
        dialog.onclose = null;
        dialog.close();
        resolve(account);
      } catch (error) {
        fault.textContent = faultOfKey(error);
        field.select();
      }
    };
  });
}

/** @returns {Promise<Account>} */
export async function signIn() {
  try {
    return await requestJson("bots");
  } catch (error) {
    if (hasStatus(error, 401) || hasStatus(error, 400)) return askForKey();
    throw error;
  }
}
