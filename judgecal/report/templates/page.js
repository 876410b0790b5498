// The list of items. The address holds its whole state, and the controls are drawn from that, so
// links and Back need nothing more. Only one page of items becomes elements.

const PAGE = 20;
const TYPING_MILLISECONDS = 150;
const FILTER_NAMES = { check: "Check", show: "Show", label: "Label", verdict: "Judge" };
const FACT_NAMES = { label: "Label", base: "Base", verdict: "Judge", swapped: "Swapped", score: "Score", weight: "Weight" };
const TONES = {
  agrees: "pass", fixed: "pass",
  disagrees: "fail", "too lenient": "fail", "too strict": "fail", broken: "fail",
  ambiguous: "caveat", flipped: "caveat", "judge error": "caveat",
};

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count) => `${number(count)} ${count === 1 ? "item" : "items"}`;
const link = (href, ...children) => Object.assign(element("a", "", children), { href });

function readState() {
  return new URLSearchParams(location.hash.match(/^#items\?(.*)/s)?.[1]);
}

// A change to null drops that key.
function addressOf(state, changes) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) next.delete(key);
    else next.set(key, value);
  }
  return `#items?${next}`.replace(/\?$/, "");
}

function fact(name, value) {
  return element("span", "fact", name && element("span", "", `${name} `), element("b", "", value));
}

function drawHeading(listing, row, href) {
  const { facts, ids, places } = listing;
  const tags = listing.tagsOf(row).filter((tag) => tag !== "has a note");
  const isSpecific = ["too lenient", "too strict", "judge error"].some((tag) => tags.includes(tag));
  const names = { ...FACT_NAMES, verdict: facts.base ? "Head" : "Judge" };
  return element(
    "div",
    "heading",
    link(href, element("code", "", ids[row])),
    places[row] !== ids[row] && element("span", "place", places[row]),
    tags.filter((tag) => tag !== "disagrees" || !isSpecific)
      .map((tag) => element("span", `tag ${TONES[tag] ?? ""}`, tag)),
    element("span", "facts", Object.entries(facts).map(([name, column]) =>
      valueAt(column, row) && fact(names[name], valueAt(column, row)))),
  );
}

function drawSaid(listing, row) {
  const said = listing.said(row);
  const names = {
    base: "Base's reasoning",
    reasoning: listing.facts.base ? "Head's reasoning" : "Reasoning",
    swapped: "Reasoning with the outputs swapped (its A is output B)",
  };
  const votes = listing.votesOf(row).map((vote) => fact(...vote));
  return element(
    "div",
    "said",
    REASONINGS.map((name) => said[name] && drawField(names[name], said[name], {}, `reasoning ${name}`)),
    votes.length && element("div", "field votes", element("div", "name", "Votes"), votes),
    said.note && drawField("Note", said.note, {}, "note"),
  );
}

function drawItem(listing, row, href) {
  const card = listing.card(row);
  const article = element("article", "", drawHeading(listing, row, href));
  if (!card) return article;
  const images = Object.entries(card.images ?? {}).map(([mark, at]) => [mark, listing.record(at)]);
  const drawn = drawCard({ ...card, images: Object.fromEntries(images) });
  const layout = card.outputs.length === 2 ? "texts stacked" : "texts";
  article.append(element("div", layout, drawn, drawSaid(listing, row)));
  return article;
}

function highlight(root, pattern, scope) {
  const fields = root.querySelectorAll(`${scope ? `.${scope}` : ".field"} .value`);
  const ids = !scope || scope === "id" ? root.querySelectorAll(".heading code") : [];
  const splitter = new RegExp(`(${pattern.source})`, pattern.flags);
  for (const field of [...fields, ...ids]) {
    const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    for (const node of nodes) {
      const pieces = node.data.split(splitter, 2001);
      if (pieces.length === 1) continue;
      pieces[pieces.length - 1] = node.data.slice(pieces.slice(0, -1).join("").length);
      node.replaceWith(...pieces.map((piece, at) => (at % 2 ? element("mark", "", piece) : piece)));
    }
  }
}

// The first option stands for no filter. A value that the data lacks is still shown as picked.
function fillSelect(select, first, { values, counts, total }, picked, names = {}) {
  const withCount = (name, count) => (count === undefined ? name : `${name} (${number(count)})`);
  const nameOf = (value) => (Object.hasOwn(names, value) ? names[value] : value || "empty");
  const options = values.map((value, at) => new Option(withCount(nameOf(value), counts?.[at]), value));
  if (picked !== null && !values.includes(picked)) options.push(new Option(`${picked} (0)`, picked));
  select.replaceChildren(...(first ? [new Option(withCount(first, total), "")] : []), ...options);
  (options.find((option) => option.value === picked) ?? select.options[0]).selected = true;
  select.classList.toggle("picked", Boolean(first) && picked !== null);
}

function describe(listing, state, rows, choices) {
  const all = listing.ids.length;
  const total = rows.length === all ? counted(all) : `${number(rows.length)} of ${counted(all)}`;
  if (!choices.has("within")) return total;
  const { values, counts } = choices.get("within");
  const places = values.flatMap((scope, at) =>
    counts[at] && (state.get("within") ?? scope) === scope
      ? `${number(counts[at])} in the ${SCOPES[scope].toLowerCase()}` : []);
  return `${total} with “${state.get("q").trim()}”${places.length ? `: ${places.join(", ")}` : ""}`;
}

function describeLimit(listing) {
  if (!listing.texts) return "The items' texts and ids are withheld. Each goes by its place in the file.";
  const missing = listing.texts[0].filter((at) => at < 0).length;
  if (!missing) return "";
  return `This page holds ${listing.megabytes} MB of text, so the last ${counted(missing)} in this list ` +
    "have none. Filters count them; a search and the CSV have only their ids and verdicts.";
}

function start(root) {
  const parsed = [...document.querySelectorAll("script.listing")].map((s) => JSON.parse(s.textContent));
  const listings = new Map(parsed.map((data) => [data.check, new Listing(data)]));
  const checks = JSON.parse(root.dataset.checks);
  const [search, scope, whole] = byId("search").querySelectorAll("input, select");
  const selects = new Map();
  let listing, found, typing;

  function change(changes, { replaces = false } = {}) {
    const address = addressOf(readState(), { id: null, page: null, ...changes });
    history[replaces ? "replaceState" : "pushState"](null, "", address);
    render();
  }

  const pickOf = (select) => (select.selectedIndex ? select.value : null);

  function selectFor(key) {
    if (!selects.has(key)) {
      const select = element("select");
      const name = FILTER_NAMES[key] ?? key.slice("in.".length);
      select.setAttribute("aria-label", name);
      select.autocomplete = "off";
      select.addEventListener("change", () => {
        const own = Object.fromEntries([...selects.keys()].map((each) => [each, null]));
        change(key === "check" ? { ...own, check: select.value } : { [key]: pickOf(select) });
      });
      selects.set(key, select);
      byId("filters").append(element("label", "", element("span", "", name), select));
    }
    selects.get(key).parentNode.hidden = false;
    return selects.get(key);
  }

  function drawControls(state, choices) {
    for (const [key, select] of selects) select.parentNode.hidden = key !== "check" && !choices.has(key);
    if (checks.length > 1) fillSelect(selectFor("check"), "", { values: checks }, listing.check);
    for (const [key, choice] of choices) {
      if (key !== "within") fillSelect(selectFor(key), "All", choice, state.get(key));
    }
    const scopes = choices.get("within") ?? { values: Object.keys(SCOPES) };
    fillSelect(scope, "Anywhere", scopes, state.get("within"), SCOPES);
    if (!typing) search.value = state.get("q") ?? "";
    whole.checked = state.has("whole");
  }

  function drawPages(state, page, pages) {
    const to = (other, text) =>
      other < 1 || other > pages ? element("span") : link(addressOf(state, { page: other }), text);
    const where = element("span", "", `Page ${number(page)} of ${number(pages)}`);
    byId("pages").replaceChildren(to(page - 1, "← Previous"), where, to(page + 1, "Next →"));
    byId("pages").hidden = pages < 2;
  }

  function render() {
    const state = readState();
    listing = listings.get(state.get("check")) ?? listings.get(checks[0]);
    const pattern = patternFor(state.get("q") ?? "", state.has("whole"));
    const { rows, choices } = listing.find(state, pattern);
    const pages = Math.ceil(rows.length / PAGE);
    const page = Math.max(Math.min(parseInt(state.get("page"), 10) || 1, pages), 1);
    const check = checks.length > 1 ? { check: listing.check } : {};
    const draw = (row) => drawItem(listing, row, addressOf(check, { id: listing.ids[row] }));
    found = rows;
    drawControls(state, choices);
    root.querySelector("output").value = describe(listing, state, rows, choices);
    Object.assign(byId("clear"), { href: addressOf(check, {}), hidden: rows.length === listing.ids.length && !pattern });
    byId("download").disabled = !rows.length;
    byId("limit").textContent = describeLimit(listing);
    byId("limit").hidden = !byId("limit").textContent;
    byId("list").replaceChildren(...rows.slice((page - 1) * PAGE, page * PAGE).map(draw));
    if (pattern && rows.length) highlight(byId("list"), pattern, state.get("within"));
    drawPages(state, page, pages);
  }

  function follow() {
    typing = clearTimeout(typing);
    render();
    if (!/^#items(\?|$)/.test(location.hash)) return;
    root.scrollIntoView();
    root.focus({ preventScroll: true });
  }

  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      // One search is one step back, however many keys it took.
      const replaces = readState().has("q") && search.value !== "";
      change({ q: search.value || null }, { replaces });
      typing = undefined;
    }, TYPING_MILLISECONDS);
  });
  scope.addEventListener("change", () => change({ within: pickOf(scope) }));
  whole.addEventListener("change", () => change({ whole: whole.checked ? "1" : null }));
  byId("download").addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob(listing.csv(found), { type: "text/csv" }));
    Object.assign(link(href), { download: "judgecal-items.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  // A link to the present address changes nothing, and must still lead to the list.
  document.addEventListener("click", ({ target }) => {
    if (target.closest("a")?.href === location.href) follow();
  });
  addEventListener("hashchange", follow);
  follow();
}

addEventListener("DOMContentLoaded", () => byId("items") && start(byId("items")));
