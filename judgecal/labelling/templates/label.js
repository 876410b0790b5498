"use strict";

(async () => {
  // The next item waits until the keys have been still for this long, so that a doubled key or
  // click cannot label an item that nobody has seen.
  const STILL_MS = 300;
  const GONE =
    "judgecal label has stopped or was started again, so this was not saved. " +
    "Your earlier labels are in the file. Open the address that the command printed last.";

  const byId = (id) => document.getElementById(id);
  const note = byId("note");
  const tab = (sessionStorage.tab ??= crypto.randomUUID());
  const setup = await (await fetch("setup")).json();
  let view = {};
  let labels = []; // one for each question, until the last is answered
  let active = 0;
  let isBusy = false;
  let lastPress = -Infinity;

  function add(parent, tag, text = "", attributes = {}) {
    const child = parent.appendChild(element(tag, "", text));
    for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
    return child;
  }

  function press(action) {
    lastPress = performance.now();
    if (!isBusy) action();
  }

  async function send(kind) {
    isBusy = true;
    document.body.setAttribute("aria-busy", true);
    const body = JSON.stringify({ kind, tab, turn: view.turn, labels, note: note.value });
    const next = await fetch("action", { method: "POST", body })
      .then(async (response) => {
        if (response.ok) return response.json();
        const reason = `Not saved. ${await response.text()}`;
        return { ...view, message: response.status === 403 ? GONE : reason };
      })
      .catch(() => ({ ...view, message: GONE }));
    for (let wait; (wait = lastPress + STILL_MS - performance.now()) > 0; ) {
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
    const hasMoved = next.turn !== view.turn;
    view = next;
    byId("message").textContent = view.message;
    if (hasMoved) drawView();
    else if (kind === "label") labels[active] = view.item.labels[active];
    drawAnswers();
    document.body.removeAttribute("aria-busy");
    isBusy = false;
  }

  function answer(at, text) {
    if (!view.item) return;
    labels[at] = text;
    const next = setup.is_review ? view.item.asked.indexOf(true, at + 1) : labels.indexOf("");
    active = next < 0 ? at : next;
    drawAnswers();
    if (next < 0) send("label");
  }

  function undo() {
    if (previous() >= 0) {
      active = previous();
      labels[active] = view.item.labels[active];
      drawAnswers();
    } else if (view.last) send("undo");
  }

  const previous = () => view.item?.asked.slice(0, active).lastIndexOf(true) ?? -1;
  const skip = () => view.item && send("skip");
  const keep = () => view.item && setup.is_review && send("label");

  function drawView() {
    const { item } = view;
    labels = item ? [...item.labels] : [];
    active = Math.max(item?.asked.indexOf(true) ?? 0, 0);
    note.value = item?.note ?? "";
    byId("count").textContent = view.count;
    byId("last").textContent = view.last;
    byId("heading").textContent = view.heading;
    byId("item").replaceChildren(...(item ? [drawCard(item.card)] : []));
    if (!item) add(byId("item"), "p", view.ending);
    drawSides(item?.sides ?? []);
    drawStanding();
    byId("heading").focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function drawSides(sides) {
    const section = byId("sides");
    section.hidden = !sides.length;
    section.replaceChildren();
    for (const { who, said, reason } of sides) {
      const side = add(section, "div");
      add(side, "h2", `${who}: ${said}`);
      add(side, "p", reason || "No reason given.");
    }
  }

  function drawStanding() {
    const standing = byId("standing");
    standing.replaceChildren();
    for (const { text, gauge } of view.standing) {
      const line = add(standing, "div", "", { class: "standing" });
      if (gauge) {
        const bar = add(line, "span", "", { class: "bar", "aria-hidden": true });
        for (const [name, share] of Object.entries(gauge)) bar.style.setProperty(`--${name}`, share);
      }
      add(line, "span", text);
    }
    if (view.caution) add(standing, "p", view.caution, { class: "caution" });
  }

  function drawAnswers() {
    rows.forEach((row, at) => {
      row.classList.toggle("active", at === active);
      for (const button of row.querySelectorAll("button")) {
        button.setAttribute("aria-pressed", button.value === labels[at]);
        button.disabled = !view.item?.asked[at];
      }
      const typed = row.querySelector("input");
      if (typed) typed.value = row.querySelector("[aria-pressed=true]") ? "" : (labels[at] ?? "");
    });
    if (rows.length > 1) {
      rows[active].scrollIntoView({ block: "nearest" });
      if (active > 0) rows[active].focus({ preventScroll: true });
    }
    byId("questions").hidden = note.hidden = !view.item;
    byId("skip").disabled = byId("keep").disabled = !view.item;
    byId("undo").disabled = !view.last && previous() < 0;
  }

  function drawQuestion({ name, choices, typed, is_pair: isPair }, at) {
    const row = add(byId("questions"), "div", "", { role: "group", tabindex: -1 });
    row.setAttribute("aria-label", name || "Label");
    row.classList.toggle("many", choices.length > 7);
    if (name) add(row, "b", name);
    for (const [text, key] of choices) {
      const button = add(row, "button", "", { value: text, "aria-keyshortcuts": key });
      if (key && key !== text) add(button, "kbd", key.toUpperCase(), { "aria-hidden": true });
      add(button, key === text ? "kbd" : "span", isPair && text !== "tie" ? `${text} is better` : text);
      button.addEventListener("click", () => press(() => answer(at, text)));
    }
    if (typed) {
      const field = add(row, "input", "", { placeholder: "Other (=)", "aria-label": typed });
      field.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || event.isComposing || !field.value.trim()) return;
        press(() => answer(at, field.value.trim()));
      });
    }
    return row;
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const key = event.key?.toLowerCase();
    if (event.repeat && key === "enter") return event.preventDefault();
    if (event.target.matches("input")) {
      if (key === "enter" || key === "escape") byId("heading").focus({ preventScroll: true });
      return;
    }
    if (isBusy && !event.repeat) lastPress = performance.now(); // Typing counts, too.
    const choice = setup.questions[active].choices.find(([, own]) => own === key);
    const action = choice
      ? () => answer(active, choice[0])
      : {
          s: skip,
          u: undo,
          backspace: undo,
          n: () => note.focus(),
          "=": () => rows[active].querySelector("input")?.select(),
          enter: event.target.matches("button, summary") ? null : keep,
        }[key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) press(action);
  }

  const rows = setup.questions.map(drawQuestion);
  byId("about").textContent = setup.about;
  byId("keep").hidden = !setup.is_review;
  byId("instructions").hidden = !setup.instructions;
  byId("instructions").querySelector("pre").textContent = setup.instructions;
  for (const [id, action] of Object.entries({ skip, undo, keep })) {
    byId(id).addEventListener("click", () => press(action));
  }
  document.addEventListener("keydown", onKey);
  await send("show");
})();
