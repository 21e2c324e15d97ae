// Making and finding elements. A string always becomes a text node, and is never parsed.

/** @typedef {Node | string} Child */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
    const found = document.getElementById(id);
    if (!(found instanceof type)) throw new TypeError(`#${id} is no ${type.name}`);
    return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {string} className
 * @param {Child} label
 * @param {() => void} action
 */
export function button(className, label, action) {
    const made = element("button", className, label);
    made.type = "button";
    made.addEventListener("click", action);
    return made;
}

/**
 * Labels a button that shows more. With nothing left it goes, unless that would lose the
 * keyboard's place.
 * @param {HTMLElement} more
 * @param {string} left how much, or "" for nothing
 */
export function offerMore(more, left) {
    more.textContent = left ? `Show more (${left} left)` : "That is all";
    more.hidden = !left && document.activeElement !== more;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
    made.append(...children);
    return made;
}

/**
 * Replaces the children, and gives the keyboard's focus to the control that takes the old one's
 * place. Nothing is touched if they are the same, so that selected text stays selected.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function refill(parent, children) {
    const old = parent.childNodes;
    if (old.length === children.length && children.every((child, i) => child.isEqualNode(old[i])))
        return;
    const controls = () => Array.from(parent.querySelectorAll("button"));
    const place = controls().findIndex(control => control === document.activeElement);
    parent.replaceChildren(...children);
    const after = controls();
    if (place >= 0 && after.length)
        after[Math.min(place, after.length - 1)].focus({preventScroll: true});
}
