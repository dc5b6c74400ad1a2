// Sends requests to the dashboard, and explains a reply that came from a proxy or a login instead.

export class Problem extends Error {
  // `unsure`: a POST may or may not have been done.
  constructor(message, { unsure = false, login = false } = {}) {
    super(message);
    Object.assign(this, { unsure, login });
  }
}

export async function ask(address, options = {}, seconds = 60) {
  let response, text;
  try {
    const signal = AbortSignal.timeout(seconds * 1000);
    response = await fetch(address, { ...options, redirect: "manual", signal });
    text = await response.text();
  } catch {
    throw new Problem("The dashboard does not answer.", { unsure: true });
  }
  if (response.status >= 500 && !(response.status === 503 && response.headers.has("x-everystep"))) {
    throw new Problem(`The server answered with the error ${response.status}.`, { unsure: true });
  }
  if (!response.headers.has("x-everystep")) {
    const isPlain = response.headers.get("content-type")?.startsWith("text/plain");
    const said = isPlain ? ` ${text.slice(0, 200)}` : "";
    throw new Problem(`Your login has expired, or does not allow this.${said}`, { login: true });
  }
  const unsure = response.status === 503;
  if (response.headers.get("content-type") === "application/json") {
    const answer = JSON.parse(text);
    if (response.ok) return answer;
    throw new Problem(sentence(answer.problem), { unsure });
  }
  const page = new DOMParser().parseFromString(text, "text/html");
  if (response.ok) return page;
  const [title, detail] = ["h1", "#problem"].map((each) => page.querySelector(each)?.textContent);
  throw new Problem(`${title}: ${detail}.`, { unsure });
}

const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

// Shows a problem in `place`. The link to sign in opens another tab, so that nothing typed is lost.
export function tell(place, problem, before = "", after = "") {
  place.replaceChildren(`${before}${problem.message}${after} `);
  if (problem.login) {
    const link = { href: location.href, target: "_blank", textContent: "Sign in again" };
    place.append(Object.assign(document.createElement("a"), link));
  }
}
