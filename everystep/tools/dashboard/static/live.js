// Keeps a page current, and says so when it cannot.

import { ask, tell } from "./requests.js";

const main = document.querySelector("main");
const stale = document.getElementById("stale");

// Edits in place, so that focus, typed text, open rows and scroll positions survive.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("input, select") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const ids = new Set([...fresh.children].map((each) => each.id));
  for (const each of [...old.children]) if (each.id && !ids.has(each.id)) each.remove();
  const named = new Map([...old.children].map((each) => [each.id, each]));
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const alike = next && !next.id && next.nodeName === wanted.nodeName ? next : undefined;
    const match = wanted.id ? named.get(wanted.id) : alike;
    if (match === next) next = next.nextSibling;
    else old.insertBefore(match ?? wanted, next);
    if (match) morph(match, wanted);
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

// Blank text between sections would shift them, and moving an element takes its focus away.
function dropBlanks(parent) {
  for (const each of [parent, ...parent.querySelectorAll(".actions, .card, tbody")]) {
    for (const node of [...each.childNodes]) if (node.nodeType === Node.TEXT_NODE) node.remove();
  }
}

let latest = 0;

export async function refresh() {
  if (!Number(main.dataset.refresh)) return;
  const turn = ++latest;
  const address = new URL(location.href);
  address.searchParams.delete("go"); // or a search would jump to a run by itself
  try {
    const page = await ask(address, { headers: { "x-refresh": "1" } }, 10);
    if (turn !== latest) return;
    for (const each of [main, page.querySelector("main")]) dropBlanks(each);
    morph(main, page.querySelector("main"));
    document.title = page.title;
    stale.hidden = true;
  } catch (problem) {
    if (turn !== latest) return;
    tell(stale, problem, "This page is out of date. ");
    stale.hidden = false;
  }
}

async function keepCurrent() {
  let took = 0;
  while (Number(main.dataset.refresh)) {
    // A slow database is asked less often, but the end of an outage is soon seen.
    const slow = Math.min(took * 10, stale.hidden ? 30_000 : 3000);
    const pause = Math.max(main.dataset.refresh * 1000, slow);
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const began = performance.now();
    await refresh();
    took = performance.now() - began;
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  // Back has brought up the page as it was left, with the filters of the next one typed in.
  document.getElementById("filters")?.reset();
  refresh();
});
keepCurrent();
