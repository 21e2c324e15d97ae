// The help dialog, whose examples run at a click, and the ways to close any dialog.

import {element, find} from "./dom.js";
import {link} from "./links.js";

const help = find("help", HTMLDialogElement);

export function showHelp() {
    for (const example of help.querySelectorAll(".examples dt")) {
        const filter = example.textContent || "";
        example.replaceChildren(link("", element("code", "", filter), {view: "", filter}));
    }
    help.showModal();
}

find("show-help", HTMLElement).addEventListener("click", showHelp);
for (const close of document.querySelectorAll("dialog .close"))
    close.addEventListener("click", () => close.closest("dialog")?.close());
