// Keeps what is too large for the tab's own storage through a reload. IndexedDB outlasts the tab, so it gets only
// ciphertext, whose key is in the ticket that the tab keeps.

import { randomHex } from "./address.js";

/** @typedef {{id: string, key: JsonWebKey}} Ticket */

/** What a closed tab has left is removed after this many milliseconds. */
const longestKept = 7 * 86_400_000;
/** Each key is used once, so the nonce may be fixed. */
const cipher = { name: "AES-GCM", length: 256, iv: new Uint8Array(12) };

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * Resolves once the request is on disk. Requests run in the order of the calls.
 * @param {(entries: IDBObjectStore) => IDBRequest} ask
 */
async function transact(ask) {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open("confab-stash");
    opening.onupgradeneeded = () => opening.result.createObjectStore("entries");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  const transaction = (await database).transaction("entries", "readwrite");
  const request = ask(transaction.objectStore("entries"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/**
 * Throws if the browser has no room, or offers no encryption, as it does only on localhost and over TLS.
 * @param {string} text
 * @returns {Promise<Ticket>}
 */
export async function stash(text) {
  const key = await crypto.subtle.generateKey(cipher, true, ["encrypt"]);
  const sealed = await crypto.subtle.encrypt(cipher, key, new TextEncoder().encode(text));
  const id = `${Date.now()}-${randomHex(8)}`;
  await transact((entries) => entries.put(sealed, id));
  return { id, key: { ...(await crypto.subtle.exportKey("jwk", key)), key_ops: ["decrypt"] } };
}

/**
 * Throws if it is gone.
 * @param {Ticket} ticket
 */
export async function fetchStashed({ id, key }) {
  const sealed = await transact((entries) => entries.get(id));
  const opener = await crypto.subtle.importKey("jwk", key, cipher, false, ["decrypt"]);
  return new TextDecoder().decode(await crypto.subtle.decrypt(cipher, opener, sealed));
}

/** @param {Ticket} ticket */
export const dropStashed = ({ id }) => transact((entries) => entries.delete(id)).catch(() => {});

export async function dropOldStashes() {
  if (!(await indexedDB.databases()).some(({ name }) => name === "confab-stash")) return;
  await transact((entries) => entries.delete(IDBKeyRange.upperBound(String(Date.now() - longestKept))));
}
