// Draws the items of report/card.py. Text only ever becomes a text node, never markup.
// A page uses `drawCard(card)`, `drawField(name, text)` and `element(tag, className, ...children)`.

const IMAGE_MARK = /(\[image:[0-9a-f]{16}\])/;
const IMAGE_DATA = /^data:image\/(png|jpeg|gif|webp);base64,/;
const SPEAKERS = { human: "user", ai: "assistant", gpt: "assistant", model: "assistant" };
const DEEPEST = 12;

function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function button(text, onClick, className = "") {
  const node = element("button", className, text);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isFilled = (value) => value != null && value !== "" && value.length !== 0;

// The list or object that a text holds, if any. Numbers stay as they were written.
function structureOf(text) {
  if (!/^\s*[[{]\s*["[{]/.test(text)) return null;
  try {
    return JSON.parse(text, (_, value, parsed) =>
      typeof value === "number" ? (parsed?.source ?? value) : value);
  } catch {
    return null;
  }
}

function isMessage(value) {
  if (!isObject(value)) return false;
  if (["function_call", "function_call_output", "reasoning"].includes(value.type)) return true;
  const hasSpeaker = typeof (value.role ?? value.from) === "string";
  return hasSpeaker && ["content", "parts", "value", "tool_calls"].some((key) => key in value);
}

// A value as a tree of {kind, title, body}, with texts for leaves. Drawing and searching share it.
function outline(value, depth = 0) {
  if (typeof value !== "object" || value === null) return String(value);
  if (depth > DEEPEST || !Object.keys(value).length) return JSON.stringify(value);
  const inner = (each) => outline(each, depth + 1);
  if (isMessage(value)) return outlineTurn(value, inner);
  if (isObject(value)) return outlinePart(value, inner) ?? outlineEntries(value, inner);
  const isSequence = value.some(isMessage) || value.every(isPart);
  if (isSequence) return { kind: "turns", body: value.map(inner) };
  return { kind: "list", body: value.map(inner) };
}

function outlineEntries(object, inner) {
  const entries = Object.entries(object);
  return {
    kind: "entries",
    body: entries.map(([title, value]) => ({ kind: "entry", title, body: [inner(value)] })),
  };
}

// What a known shape holds beyond its usual keys, so that nothing the judge saw is lost.
function outlineRest(object, usual, inner) {
  const rest = Object.entries(object).filter(([key, v]) => !usual.includes(key) && isFilled(v));
  return rest.length ? [outlineEntries(Object.fromEntries(rest), inner)] : [];
}

function outlineTurn(message, inner) {
  const part = !message.role && outlinePart(message, inner);
  if (part) return part;
  const speaker = String(message.role ?? message.from ?? message.type);
  const said = [message.content, message.parts, message.value, message.tool_calls].flat();
  const isResult = speaker === "tool" || speaker === "function";
  const usual = ["role", "from", "type", "name", "content", "parts", "value", "tool_calls"];
  return {
    kind: "turn",
    role: Object.hasOwn(SPEAKERS, speaker) ? SPEAKERS[speaker] : speaker,
    title: titled(speaker, message.name, message.tool_call_id),
    body: [
      ...said.filter(isFilled).map((each) => inner(isResult ? unpacked(each) : each)),
      ...outlineRest(message, [...usual, "tool_call_id"], inner),
    ],
  };
}

const titled = (...words) => words.filter((word) => word && typeof word === "string").join(" · ");
const unpacked = (value) => (typeof value === "string" && structureOf(value)) || value;
const isPart = (value) => isObject(value) && outlinePart(value, () => "") !== null;

// One part of a message, in OpenAI's or Anthropic's shape. Null for any other object.
function outlinePart(part, inner) {
  const shaped = (kind, title, content, ...usual) => ({
    kind,
    title,
    body: [
      ...[content].filter(isFilled).map(inner),
      ...outlineRest(part, ["type", "cache_control", ...usual], inner),
    ],
  });
  const call = (name, given, ...usual) =>
    shaped("tool", titled("Tool call", name, part.call_id ?? part.id), unpacked(given), "id", ...usual);
  const result = (id, content, ...usual) =>
    shaped("tool", titled("Tool result", id), unpacked(content), ...usual);

  switch (part.type ?? (part.function?.arguments ? "function" : "")) {
    case "text":
    case "input_text":
    case "output_text":
      return typeof part.text === "string" ? shaped("turns", "", part.text, "text") : null;
    case "thinking":
      return shaped("tool", "Thinking", part.thinking, "thinking", "signature");
    case "image":
    case "image_url":
    case "input_image": {
      const mark = JSON.stringify(part).match(IMAGE_MARK);
      return mark ? { kind: "turns", body: [mark[0]] } : null;
    }
    case "function":
      if (part.function?.arguments === undefined) return null;
      return call(part.function.name, part.function.arguments, "function");
    case "function_call":
      return call(part.name, part.arguments, "name", "arguments", "call_id");
    case "tool_use":
      return call(part.name, part.input, "name", "input");
    case "function_call_output":
      return result(part.call_id, part.output, "call_id", "output");
    case "tool_result":
      return result(part.tool_use_id, part.content, "tool_use_id", "content");
    default:
      return null;
  }
}

// The words that a text shows once it is laid out, apart so that no phrase spans two of them.
function visibleText(text) {
  const words = (node) => (typeof node === "string" ? node : [node.title ?? "", node.body.map(words)]);
  const structure = structureOf(text);
  const shown = structure ? [words(outline(structure))].flat(Infinity).join("\0") : text;
  return shown.includes("[image:") ? shown.replace(new RegExp(IMAGE_MARK, "g"), "\0") : shown;
}

function drawImage(source) {
  if (!IMAGE_DATA.test(source)) return element("span", "no-image", source);
  const image = Object.assign(element("img"), { src: source, alt: "An image in the item" });
  image.addEventListener("click", () => image.classList.toggle("enlarged"));
  return image;
}

function drawText(text, images) {
  const pieces = text.split(IMAGE_MARK);
  const isImage = (piece, at) => at % 2 && images[piece];
  const drawn = pieces.map((piece, at) => (isImage(piece, at) ? drawImage(images[piece]) : piece));
  return Object.assign(element("div", "text", drawn), { dir: "auto" });
}

function drawOutline(node, images) {
  if (typeof node === "string") return drawText(node, images);
  const body = node.body.map((each) => drawOutline(each, images));
  if (node.kind === "list") return element("ol", "list", body.map((each) => element("li", "", each)));
  const title = node.title && element("div", "title", node.title);
  const drawn = element("div", node.kind, title, element("div", "body", body));
  if (node.role) drawn.dataset.role = node.role;
  return drawn;
}

// A named text. One that holds JSON is laid out, and can be switched to the text itself.
function drawField(name, text, images = {}, className = "") {
  const structure = structureOf(text);
  const asText = () => (text.trim() ? drawText(text, images) : element("div", "empty", "Empty"));
  const laidOut = () => drawOutline(outline(structure), images);
  const value = element("div", "value", structure ? laidOut() : asText());
  const toggle = structure && button("JSON", () => {
    const showsText = toggle.getAttribute("aria-pressed") === "false";
    toggle.setAttribute("aria-pressed", showsText);
    value.replaceChildren(showsText ? asText() : laidOut());
  }, "quiet");
  toggle?.setAttribute("aria-pressed", false);
  const title = element("div", "name", element("span", "", name), toggle);
  return element("div", `field ${className}`.trim(), title, value);
}

function drawCard({ input, outputs, context = [], images = {}, remark }) {
  const names = outputs.length === 2 ? ["Output A", "Output B"] : ["Output"];
  const drawn = outputs.map((text, at) => drawField(names[at], text, images, "output"));
  const isShort = ([, text]) => text.length <= 40 && !/[\n[{]/.test(text);
  const drawContext = ([name, text]) => drawField(name, text, images, "context");
  return element(
    "div",
    "card",
    context.some(isShort) && element("div", "brief", context.filter(isShort).map(drawContext)),
    input && drawField("Input", input, images, "input"),
    context.filter((cell) => !isShort(cell)).map(drawContext),
    outputs.length === 2 ? element("div", "pair", drawn) : outputs[0] || input ? drawn : null,
    remark && element("div", "field", element("span", "no-image", remark)),
  );
}
