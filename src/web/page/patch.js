// Brings elements up to date in place, so that the focus, selected text and scrolling all stay.

/** @param {Node} node */
const keyOf = node => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/**
 * Tells `patch` which element this is, wherever it has moved among its siblings.
 * @template {HTMLElement} T
 * @param {string} key
 * @param {T} made
 */
export function keyed(key, made) {
    made.dataset.key = key;
    return made;
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function copyInto(old, wanted) {
    if (old.isEqualNode(wanted)) return;
    if (old instanceof Element && wanted instanceof Element) {
        for (const name of old.getAttributeNames())
            if (!wanted.hasAttribute(name)) old.removeAttribute(name);
        for (const {name, value} of wanted.attributes) old.setAttribute(name, value);
        patch(old, Array.from(wanted.childNodes));
    } else {
        old.nodeValue = wanted.nodeValue;
    }
}

/**
 * Listeners are not copied, so the children must have none; links.js needs none.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function patch(parent, children) {
    const focused = document.activeElement;
    const unused = Array.from(parent.childNodes);
    const nodes = children.map(child => {
        const place = unused.findIndex(old => keyOf(old) === keyOf(child));
        if (place < 0) return child;
        const [old] = unused.splice(place, 1);
        copyInto(old, child);
        return old;
    });
    for (const old of unused) old.remove();
    nodes.forEach((node, i) => {
        if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] || null);
    });
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
        const heir = focused.isConnected ? focused : parent.closest("[tabindex]");
        if (heir instanceof HTMLElement) heir.focus({preventScroll: true});
    }
}
