// The data of report/listing.py: finding items in it, and writing them as CSV.

const SCOPES = {
  input: "Input",
  output: "Output",
  context: "Other columns",
  reasoning: "Reasoning",
  note: "Note",
  id: "Id",
};
const REASONINGS = ["base", "reasoning", "swapped"];
const parsedBlocks = [];
let blocks;

class Listing {
  constructor(data) {
    Object.assign(this, data);
    this.tagged = new Map();
    for (const [tag, rows] of Object.entries(this.tags)) {
      const has = new Uint8Array(this.ids.length);
      for (const row of rows) has[row] = 1;
      this.tagged.set(tag, has);
    }
    this.searchable = [];
  }

  record(number) {
    blocks ??= document.querySelectorAll("script.records");
    const block = Math.floor(number / this.block);
    parsedBlocks[block] ??= JSON.parse(blocks[block].textContent);
    return parsedBlocks[block][number % this.block];
  }

  hasText = (row) => this.texts !== null && this.texts[0][row] >= 0;
  card = (row) => (this.hasText(row) ? this.record(this.texts[0][row]) : null);
  said = (row) => (this.hasText(row) ? this.record(this.texts[1][row]) : {});
  tagsOf = (row) => [...this.tagged.keys()].filter((tag) => this.tagged.get(tag)[row]);
  votesOf = (row) => (this.said(row).votes ?? []).map(([at, vote]) => [this.annotators[at], vote]);

  // A text for each of SCOPES, as the card shows it.
  textsOf(row) {
    const { input = "", outputs = [], context = [] } = this.card(row) ?? {};
    const said = this.said(row);
    const joined = (texts) => texts.map((text) => visibleText(text ?? "")).join("\0");
    return [
      visibleText(input),
      joined(outputs),
      joined(context.map(([, text]) => text)),
      joined(REASONINGS.map((name) => said[name]).filter(Boolean)),
      visibleText(said.note ?? ""),
      this.ids[row],
    ];
  }

  // For each row, a bit for each of SCOPES in which the pattern is found.
  search(pattern) {
    if (this.searched !== pattern.source) {
      this.searched = pattern.source;
      this.hits = Uint8Array.from(this.ids, (_, row) =>
        (this.searchable[row] ??= this.textsOf(row))
          .reduce((bits, text, at) => bits | (pattern.test(text) << at), 0));
    }
    return this.hits;
  }

  // The choices of each filter, by its key in the address: their values, and a test for a row.
  choices(pattern) {
    const tags = [...this.tagged.values()];
    const choices = new Map();
    choices.set("show", { values: [...this.tagged.keys()], has: (row, at) => tags[at][row] });
    for (const [key, { values, codes }] of Object.entries(this.filters)) {
      choices.set(key, { values, codes, has: (row, at) => codes[row] === at });
    }
    if (pattern) {
      const hits = this.search(pattern);
      const has = (row, at) => (hits[row] >> at) & 1;
      choices.set("within", { values: Object.keys(SCOPES), has, any: (row) => hits[row] });
    }
    return choices;
  }

  // The rows that pass every filter. Each choice gets the count that picking it would give.
  find(state, pattern) {
    const choices = this.choices(pattern);
    const tests = [...choices].map(([key, choice]) => {
      Object.assign(choice, { total: 0, counts: choice.values.map(() => 0) });
      const at = choice.values.indexOf(state.get(key));
      const picked = (row) => at >= 0 && choice.has(row, at);
      return [choice, state.has(key) ? picked : (choice.any ?? (() => true))];
    });
    const id = state.get("id");
    const rows = this.order.filter((row) => {
      const failed = tests.filter(([, passes]) => !passes(row));
      if (failed.length > 1) return false;
      for (const [choice] of failed.length ? failed : tests) {
        if (!choice.any || choice.any(row)) choice.total += 1;
        if (!choice.codes) choice.counts.forEach((_, at) => (choice.counts[at] += choice.has(row, at)));
        else if (choice.codes[row] >= 0) choice.counts[choice.codes[row]] += 1;
      }
      return !failed.length && (id === null || this.ids[row] === id);
    });
    return { rows, choices };
  }

  // An item as the columns of a sheet.
  cellsOf(row) {
    const card = this.card(row);
    const said = this.said(row);
    const outputs = card?.outputs.length === 2 ? ["output_a", "output_b"] : ["output"];
    const cells = new Map([
      ["id", this.ids[row]],
      ["place", this.places[row]],
      ...Object.entries(this.facts).map(([name, fact]) => [name, valueAt(fact, row)]),
      ["tags", this.tagsOf(row).join(", ")],
      ...(card ? [["input", card.input], ...card.outputs.map((text, at) => [outputs[at], text])] : []),
      ...REASONINGS.map((name) => [name === "reasoning" ? name : `${name}_reasoning`, said[name]]),
      ["votes", said.votes && this.votesOf(row).map((vote) => vote.filter(Boolean).join(": ")).join(", ")],
      ["note", said.note],
    ]);
    const slices = Object.entries(this.filters).filter(([key]) => key.startsWith("in."));
    const own = new Map([
      ...slices.map(([key, column]) => [key.slice(3), valueAt(column, row)]),
      ...(card?.context ?? []),
    ]);
    for (const [name, text] of own) cells.set(cells.has(name) ? `item.${name}` : name, text);
    return cells;
  }

  csv(rows) {
    const items = rows.map((row) => this.cellsOf(row));
    const filled = new Set(["id"]);
    for (const cells of items) cells.forEach((text, name) => text !== undefined && filled.add(name));
    const names = [...filled];
    const line = (texts) => `${texts.map(csvCell).join(",")}\r\n`;
    // Excel reads a file as UTF-8 only if it starts with this mark.
    return ["\ufeff", line(names), ...items.map((cells) => line(names.map((n) => cells.get(n))))];
  }
}

const valueAt = ({ values, codes }, row) => values[codes[row]];

// A spreadsheet would run text that starts like a formula, so such text gets an apostrophe.
function csvCell(text = "") {
  const isFormula = /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

// The words must stand together and in order, with any space between them.
function patternFor(phrase, isWhole) {
  const words = phrase.split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const source = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+");
  return new RegExp(isWhole ? `(?<![\\p{L}\\p{N}])${source}(?![\\p{L}\\p{N}])` : source, "iu");
}
