// Lets a reply grow without taking away what the reader has selected or is clicking.

/**
 * Makes the children of `parent`, from place `from` on, equal to `wanted`, and keeps each node that it can.
 * @param {Node} parent
 * @param {Node[]} wanted
 */
export function grow(parent, wanted, from = 0) {
  while (parent.childNodes.length > from + wanted.length) parent.lastChild?.remove();
  wanted.forEach((node, place) => {
    const old = parent.childNodes[from + place];
    if (!old) {
      parent.appendChild(node);
    } else if (old instanceof Text && node instanceof Text) {
      let same = 0;
      while (same < old.length && old.data[same] === node.data[same]) same += 1;
      old.replaceData(same, old.length - same, node.data.slice(same));
    } else if (old instanceof HTMLInputElement || !old.cloneNode().isEqualNode(node.cloneNode())) {
      old.replaceWith(node);
    } else if (!(old instanceof HTMLButtonElement)) {
      grow(old, [...node.childNodes]);
    }
  });
}

/**
 * Notes what is selected within `root`. Gives a function that selects the same in an element of the same form.
 * @param {Element} root
 * @returns {(successor: Element) => void}
 */
export function noteSelection(root) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return () => {};
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  if (!anchorNode || !focusNode || !root.contains(anchorNode) || !root.contains(focusNode)) return () => {};
  /** @type {(node: Node) => number[]} */
  const pathTo = (node) => {
    const parent = node === root ? null : node.parentNode;
    return parent ? [...pathTo(parent), Array.prototype.indexOf.call(parent.childNodes, node)] : [];
  };
  /** @type {(start: Node | undefined, path: number[]) => Node | undefined} */
  const follow = (start, path) => path.reduce((node, place) => node?.childNodes[place], start);
  /** @type {(node: Node) => number} */
  const sizeOf = (node) => (node instanceof Text ? node.length : node.childNodes.length);
  const paths = [anchorNode, focusNode].map(pathTo);
  return (successor) => {
    const [anchor, focus] = paths.map((path) => follow(successor, path));
    if (!anchor || !focus || anchorOffset > sizeOf(anchor) || focusOffset > sizeOf(focus)) return;
    selection.setBaseAndExtent(anchor, anchorOffset, focus, focusOffset);
  };
}
