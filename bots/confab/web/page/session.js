// Who this tab is signed in as. That never changes under an open page, whatever other tabs store.

const keyName = "confab-key";
export const unsentPrefix = "confab-unsent";
const signOuts = new BroadcastChannel("confab-sign-out");

const storedKey = () => sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName);

/** @type {{key: ?string, user: ?string}} */
export const session = { key: storedKey(), user: null };

/**
 * @param {string} key
 * @param {boolean} beyondThisTab
 */
export function storeKey(key, beyondThisTab) {
  sessionStorage.removeItem(keyName);
  (beyondThisTab ? localStorage : sessionStorage).setItem(keyName, (session.key = key));
}

/** Leaves alone a key that another tab has stored since. */
export function forgetKey() {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(keyName) === session.key) storage.removeItem(keyName);
  }
  session.key = session.user = null;
}

/** The page is hidden first, since loading it again may take long or fail, and the browser may keep it for Back. */
function leave() {
  forgetKey();
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(unsentPrefix)) sessionStorage.removeItem(name);
  document.body.hidden = true;
  document.title = "confab";
  window.onpageshow = () => location.reload();
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** In every tab of this user. */
export function signOut() {
  signOuts.postMessage(session.user);
  leave();
}

function leaveIfKeyIsGone() {
  if (session.user && session.key && session.key !== storedKey()) leave();
}

signOuts.onmessage = (/** @type {MessageEvent} */ { data }) => session.key && data === session.user && leave();
// A tab that was frozen has heard nothing.
for (const event of ["storage", "pageshow", "visibilitychange"]) window.addEventListener(event, leaveIfKeyIsGone);
