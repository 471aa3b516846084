// Fetches the page again and swaps in the parts that changed, so the rest keeps its scroll position.
const served = new WeakMap();
const parts = (page) => page.querySelectorAll("[data-part]");
const wait = () => setTimeout(refresh, document.querySelector("[data-pending]") ? 1000 : 5000);

function swap(page) {
  for (const part of parts(page)) {
    const old = document.querySelector(`[data-part="${part.dataset.part}"]`);
    if (served.get(old) === part.outerHTML) continue;
    const scrolled = old.querySelector(".scroll")?.scrollTop ?? 0;
    served.set(part, part.outerHTML);
    old.replaceWith(part);
    part.querySelector(".scroll")?.scrollTo(0, scrolled);
  }
}

async function refresh() {
  if (!document.hidden) {
    // Without the user and password that the address may hold, which fetch refuses.
    const address = location.origin + location.pathname + location.search;
    let problem = "";
    try {
      const reply = await fetch(address);
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (reply.ok) swap(page);
      else problem = page.getElementById("refusal")?.textContent ?? `HTTP ${reply.status}`;
    } catch {
      problem = "the server does not answer";
    }
    document.getElementById("stale").textContent = problem && `Not up to date: ${problem}`;
  }
  wait();
}

addEventListener("DOMContentLoaded", () => {
  for (const part of parts(document)) served.set(part, part.outerHTML);
  wait();
});
