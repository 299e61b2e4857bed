// Users' text reaches the page only as text nodes and attribute values, never as markup.

const ROWS_ON_A_PAGE = 20;
const data = JSON.parse(document.getElementById("data").textContent);
const columnNames = data.columns.split(" ");
const ownNames = [...columnNames, ...data.own_columns.split(" ")];
const hitNames = [...columnNames, "driver", "driverShare"];
// Rows that start with every field share one shape, which makes them far quicker to build.
const blankRow = Object.fromEntries([...ownNames, ...hitNames, "rank", "isOwn", "isHit", "taxon", "direction"].map((name) => [name, undefined]));
const dialog = document.querySelector("dialog");
const tooltip = document.getElementById("tooltip");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Unpacks a row. Its numbers stay text, since a p-value may be too small for a double. */
function readRow(words, rank) {
  const row = { ...blankRow, rank };
  const cells = words.split(" ");
  const mark = cells[columnNames.length - 1];
  [row.isOwn, row.isHit] = [mark === "2", mark === "1"];
  cells.forEach((word, place) => (row[(row.isOwn ? ownNames : hitNames)[place]] = word));
  row.taxon = data.taxa[row.lineage];
  for (const name of ["id", "lineage", "group", "driver", "differsIn", "ownGroup"]) row[name] = data.texts[row[name]];
  row.clade = Number(row.clade);
  row.direction = Number(row.ownEffect ?? row.effect) > 0 ? "higher" : "lower";
  return row;
}

function log10(text) {
  const [mantissa, exponent = 0] = text.split("e");
  return Math.log10(mantissa) + Number(exponent);
}

const compareNumbers = (left, right) => (left > right) - (left < right);
const compareTexts = new Intl.Collator("en", { numeric: true }).compare;
const shortId = (id) => (/^[\da-fA-FGT]{32,}$/.test(id) ? `${id.slice(0, 8)}…` : id);
const signed = (text) => text.replace(/^-/, "−");
const count = (number) => number.toLocaleString("en");
const triangle = (row) => element("i", { className: `${row.isOwn ? "own " : ""}${row.direction}` });

function hitCell(row) {
  if (!row.isOwn && !row.isHit) return [];
  return [triangle(row), row.isOwn ? " differs itself" : " POST hit only"];
}

/** `key` orders a column: ascending at the first click, so it puts the most telling rows first. */
function columnsOf(rows, article) {
  const [borrows, hasShares] = ["borrows" in article.dataset, "shares" in article.dataset];
  const number = (heading, text, key) => ({ heading, isNumber: true, cell: (row) => [text(row)], key });
  const text = (heading, name) => ({ heading, cell: (row) => [row[name]], key: (row) => row[name] || "\uffff" });
  const link = (row) => [element("button", { className: "link" }, shortId(row.id))];
  return [
    { ...text("Feature", "id"), cell: link },
    rows.some((row) => row.taxon) && text("Taxon", "taxon"),
    { heading: "Finding", cell: hitCell, key: (row) => (row.isOwn ? 0 : row.isHit ? 1 : 2) },
    rows.some((row) => row.clade) && number("Clade", (row) => row.clade || "", (row) => row.clade || Infinity),
    number("p", (row) => row.p, (row) => row.rank),
    number("q", (row) => row.q, (row) => row.rank),
    borrows && number("p alone", (row) => row.singleP, (row) => log10(row.singleP)),
    rows.some((row) => row.group) && text("Group", "group"),
    number("Effect", (row) => signed(row.effect), (row) => Number(row.effect)),
    borrows && number("Best c", (row) => row.bestC, (row) => Number(row.bestC)),
    hasShares && number("Own share", (row) => (row.ownShare === "0" ? "<1%" : `${row.ownShare}%`), (row) => Number(row.ownShare)),
    number("Prevalence", (row) => `${row.prevalence}%`, (row) => Number(row.prevalence)),
  ].filter(Boolean);
}

/** The table of features: searched, sorted and turned a page at a time. */
class FeatureTable {
  constructor(article, rows) {
    this.rows = rows;
    this.columns = columnsOf(rows, article);
    this.table = article.querySelector(".features");
    this.controls = article.querySelector(".controls");
    [this.search, this.hitsOnly] = this.controls.querySelectorAll("input");
    this.turners = this.controls.querySelectorAll("[data-turn]");

    for (const column of this.columns) {
      column.header = element("th", { className: column.isNumber ? "number" : "" }, element("button", {}, column.heading));
      column.header.onclick = () => this.sort(column);
      this.table.tHead.rows[0].append(column.header);
    }
    this.controls.oninput = () => this.filter();
    for (const turner of this.turners) {
      turner.onclick = () => this.show(this.first + ROWS_ON_A_PAGE * turner.dataset.turn);
    }
    this.sort(this.columns.find((column) => column.heading === "p"));
  }

  sort(column) {
    const sign = column.header.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.columns) other.header.ariaSort = null;
    column.header.ariaSort = sign > 0 ? "ascending" : "descending";
    const keys = this.rows.map(column.key);
    const compare = typeof keys[0] === "number" ? compareNumbers : compareTexts;
    this.sorted = [...this.rows].sort((left, right) => sign * compare(keys[left.rank], keys[right.rank]));
    this.filter();
  }

  filter() {
    const query = this.search.value.trim().toLowerCase();
    const clade = Number(/^clade (\d+)$/.exec(query)?.[1]);
    const has = (row) => [row.id, row.lineage, row.taxon].some((text) => text.toLowerCase().includes(query));
    const matches = (row) => (clade ? row.clade === clade : !query || has(row));
    this.shown = this.sorted.filter((row) => (row.isOwn || row.isHit || !this.hitsOnly.checked) && matches(row));
    this.show(0);
  }

  show(first) {
    this.first = first;
    const page = this.shown.slice(first, first + ROWS_ON_A_PAGE);
    const line = (row) => {
      const cell = (column) => element("td", { className: column.header.className }, ...column.cell(row));
      const made = element("tr", { title: `${row.id}\n${row.lineage}` }, ...this.columns.map(cell));
      made.dataset.row = row.rank;
      return made;
    };
    this.table.tBodies[0].replaceChildren(...page.map(line));
    const last = first + page.length;
    this.controls.querySelector("output").value = last ? `${count(first + 1)}–${count(last)} of ${count(this.shown.length)}` : "No match";
    this.turners[0].disabled = first === 0;
    this.turners[1].disabled = last === this.shown.length;
  }

  listClade(clade) {
    this.search.value = `clade ${clade}`;
    this.filter();
    this.controls.scrollIntoView();
  }
}

/** What a row's test says, in words. */
function verdict(row, article) {
  const strong = (text) => element("strong", {}, text);
  const unbroken = (name, value) => `${name}\u00a0=\u00a0${value.replace("-", "−")}`;
  const both = (p, q) => `${unbroken("p", p)}, ${unbroken("q", q)}`;
  const alone = "borrows" in article.dataset ? ` Tested alone, it has ${both(row.singleP, row.singleQ)}.` : "";
  const share = row.ownShare === "0" ? "under 1" : row.ownShare;
  const driver = row.driver ? `, and the largest neighbour, ${shortId(row.driver)}, gives ${row.driverShare}%` : "";
  const source = row.bestC === "0" ? " It borrows nothing." : ` It gives ${share}% of the statistic${driver}.`;
  const post = `POST has ${both(row.p, row.q)}.${"shares" in article.dataset ? source : ""}${alone}`;
  const clade = row.clade ? ` It is in clade\u00a0${row.clade}.` : "";
  if (row.isOwn) {
    const contrast = row.ownGroup ? `in ${row.ownGroup}` : article.dataset.contrast;
    const effect = `its ${row.differsIn === "both" ? "overall abundance" : row.differsIn} is ${row.direction} ${contrast} (log₂ fold change ${signed(row.ownEffect)}`;
    return [strong("This feature differs"), `: ${effect}, ${unbroken("q", row.ownQ)}).${clade} ${post}`];
  }
  const caution = row.isHit ? " This does not show that the feature itself differs." : "";
  return [strong(row.isHit ? "A POST hit only" : "Not a hit"), `. ${post}${caution}${clade}`];
}

function explain(row, article, container) {
  const figure = article.querySelector(`template[data-figure="${row.rank}"]`)?.content.cloneNode(true);
  container.replaceChildren(
    element("h3", {}, row.id),
    element("p", { className: "note" }, row.lineage),
    element("p", { className: "verdict" }, ...verdict(row, article)),
    figure ?? element("p", { className: "note" }, "Only the top hits have figures. For this feature's, name it with --explain."),
  );
}

function markCurrent(buttons, current) {
  for (const button of buttons) button.ariaCurrent = button === current;
}

function save(figure) {
  const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  element("a", { href: `data:image/svg+xml,${encodeURIComponent(text)}`, download: figure.dataset.file }).click();
}

function copy(paragraph) {
  getSelection().selectAllChildren(paragraph);
  // Where the browser refuses, the paragraph is at least selected.
  navigator.clipboard?.writeText(paragraph.textContent).catch(() => {});
}

function start(article, index) {
  const rows = data.rows[index].map(readRow);
  const table = new FeatureTable(article, rows);
  const rowAt = (event, within = "") => rows[event.target.closest(`${within} [data-row]`)?.dataset.row];

  const choices = article.querySelectorAll("[data-choice]");
  for (const choice of choices) {
    const row = rows[choice.dataset.choice];
    if (row.isOwn || row.isHit) choice.prepend(triangle(row), " ");
    choice.title = `${row.id}\n${row.lineage}`;
    choice.onclick = () => {
      markCurrent(choices, choice);
      explain(row, article, article.querySelector(".explanation"));
    };
  }
  choices[0]?.click();

  article.onclick = (event) => {
    const [row, clade] = [rowAt(event), event.target.dataset.clade];
    if (clade) table.listClade(clade);
    if (event.target.matches("[data-copy]")) copy(article.querySelector(".methods"));
    if (row) {
      explain(row, article, dialog.querySelector(".explanation"));
      dialog.showModal();
    }
  };
  article.onpointerover = (event) => {
    const row = rowAt(event, "svg");
    tooltip.hidden = !row;
    if (!row) return;
    tooltip.textContent = `${shortId(row.id)} ${row.taxon} · p = ${row.p}`;
    tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - 340)}px`;
    tooltip.style.top = `${event.clientY + 14}px`;
  };
  article.onpointerleave = () => (tooltip.hidden = true);
}

const articles = document.querySelectorAll("article");
const outcomeButtons = document.querySelectorAll("[data-section]");
const started = new Set();

function showOutcome(index) {
  articles.forEach((article, other) => (article.hidden = other !== index));
  markCurrent(outcomeButtons, document.querySelector(`[data-section="${index}"]`));
  if (!started.has(index)) start(articles[index], index);
  started.add(index);
}

document.onclick = ({ target }) => {
  if (target.dataset.section) showOutcome(Number(target.dataset.section));
  if (target.matches("[data-save]")) save(target.closest("figure"));
};
showOutcome(0);
