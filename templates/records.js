// The page's data, and small helpers. Users' text reaches the page only as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const textWords = new Set(data.words.text.split(" "));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const signed = (text) => text.replace(/^-/, "−");
const count = (number) => Number(number).toLocaleString("en");
const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;
const labelOf = (place) => data.texts[data.labels[place] ?? place];

/** Unpacks records of one kind. Their numbers stay text, since a p-value may be too small for a double. */
function readRecords(kind, records) {
  const names = data.words[kind].split(" ");
  return records.map((record, order) => {
    const row = { kind, order };
    record.split(" ").forEach((word, place) => {
      const name = names[place];
      row[name] = textWords.has(name) ? data.texts[word] : word;
      if (name === "id") row.place = word;
      if (name === "lead" || name === "driver") row[`${name}Label`] = labelOf(word);
    });
    if (kind === "clade") return Object.assign(row, { key: `clade${row.number}`, label: `${row.number}. ${row.taxon || row.leadLabel}` });
    const lineage = data.lineages[row.place];
    row.direction = row.mark === "2" ? (Number(row.effect) > 0 ? "higher" : "lower") : "";
    return Object.assign(row, { key: `id${row.place}`, label: labelOf(row.place), lineage: data.texts[lineage ?? 0], taxon: data.texts[data.taxa[lineage] ?? 0] });
  });
}

/** All of one outcome's rows. */
function readOutcome(article, outcome) {
  const [clades, features] = [readRecords("clade", outcome.clades), readRecords("feature", outcome.features)];
  const untested = readRecords("untested", outcome.untested);
  const cladeOf = new Map(outcome.members.flatMap((members, index) => members.map((place) => [String(place), String(index + 1)])));
  for (const row of untested) row.clade = cladeOf.get(row.place) ?? "0";
  for (const row of [...features, ...untested]) row.drawing = outcome.drawings[row.place];
  clades.forEach((row, index) => {
    row.drawing = outcome.clade_drawings[row.number];
    row.members = outcome.members[index]?.map((place) => data.texts[place]);
  });
  const samples = [...article.querySelectorAll(".account li")].map((item, order) => {
    const [id, reason] = [item.textContent, item.closest("details").querySelector("span").textContent];
    return { kind: "sample", key: `sample${order}`, id, label: id, reason, lineage: "", taxon: "", clade: "0" };
  });
  const byKey = new Map([...clades, ...untested, ...features, ...samples].map((row) => [row.key, row]));
  const byRank = new Map(features.map((row) => [row.rank, row]));
  return { article, canvas: outcome.canvas, clades, features, untested, samples, byKey, byRank };
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A cell that no spreadsheet runs as a formula, quoted where it would break its row. */
function safeCell(value) {
  const text = /^[=+\-@\t\r]/.test(value) && !Number.isFinite(Number(value)) ? `'${value}` : value;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** `columns` gives each heading its row's cell. */
function tabSeparated(rows, columns) {
  const lines = [Object.keys(columns), ...rows.map((row) => Object.values(columns).map((cell) => safeCell(String(cell(row) ?? "NA"))))];
  return lines.map((cells) => `${cells.join("\t")}\n`).join("");
}
