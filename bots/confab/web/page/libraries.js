// The page's libraries are fetched only when a reply first needs one.

/**
 * Gives a function that returns what the script `file` sets as the global `name`. Until that has come it returns
 * nothing, and `onLoad` is called once it has. If it cannot be had, a later call tries again.
 * @param {string} file
 * @param {string} name
 * @param {() => void} onLoad
 * @param {object} [settings] What the script is to find under that name.
 * @returns {() => any}
 */
export function library(file, name, onLoad, settings) {
  /** @type {unknown} */
  let loaded;
  let isAsked = false;
  let failures = 0;
  const load = async () => {
    isAsked = true;
    Reflect.set(globalThis, name, settings);
    // A browser remembers that an address has failed.
    await import(new URL(failures > 0 ? `${file}?try=${failures}` : file, import.meta.url).href);
    loaded = Reflect.get(globalThis, name);
    onLoad();
  };
  const allowAnotherTry = () => {
    failures += 1;
    setTimeout(() => (isAsked = false), 5000);
  };
  return () => {
    if (!isAsked) load().catch(allowAnotherTry);
    return loaded;
  };
}
