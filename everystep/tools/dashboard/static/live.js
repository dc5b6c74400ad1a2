// Keeps a page current, and shows a refused action beside its form. Pages work without it.

const main = document.querySelector("main");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Edits in place, so that focus, typed text, open rows and scroll positions survive.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("input, textarea, output") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "aria-busy"].includes(name) || value === old.getAttribute(name)) continue;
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

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  const page = parse(await response.text());
  for (const each of [main, page.querySelector("main")]) dropBlanks(each);
  morph(main, page.querySelector("main"));
  document.title = page.title;
}

// Blank text between sections would shift them, and moving an element takes its focus away.
function dropBlanks(parent) {
  for (const each of [parent, ...parent.querySelectorAll(".actions, .why, .timeline")]) {
    for (const node of [...each.childNodes]) if (node.nodeType === Node.TEXT_NODE) node.remove();
  }
}

async function keepCurrent() {
  let took = 0;
  while (Number(main.dataset.refresh)) {
    // A slow database is asked less often.
    const pause = Math.max(main.dataset.refresh * 1000, Math.min(took * 10, 30_000));
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const began = performance.now();
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
    took = performance.now() - began;
  }
}

async function act(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const output = form.querySelector("output");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, { method: "POST", body });
    if (response.ok) return location.replace(response.url);
    const page = parse(await response.text());
    output.textContent = (page.getElementById("problem") ?? page.body).textContent;
  } catch {
    output.textContent = "The dashboard did not answer. This may or may not have been done.";
  }
  form.ariaBusy = null;
}

const address = new URL(location.href);
if (address.searchParams.has("did")) {
  address.searchParams.delete("did");
  history.replaceState(null, "", address);
}
document.addEventListener("submit", act);
keepCurrent();
