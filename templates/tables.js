// The tables of clades and of features: searched, sorted, turned a page at a time, and downloaded.

const ROWS_ON_A_PAGE = 25;
const compareNumbers = (left, right) => (left > right) - (left < right);
const compareTexts = new Intl.Collator("en", { numeric: true }).compare;
const sign = (name) => element("i", { className: name });

function log10(text) {
  const [mantissa, exponent = 0] = (text ?? "NA").split("e");
  return mantissa === "NA" ? Infinity : Math.log10(mantissa) + Number(exponent);
}

// A column's `key` orders it: ascending at the first click, so it puts the most telling rows first.
const numberColumn = (heading, text, key) => ({ heading, isNumber: true, cell: (row) => [text(row) ?? ""], key });
const qColumn = (heading, name) => numberColumn(heading, (row) => row[name], (row) => log10(row[name]));
const nameColumn = (heading) => ({ heading, cell: (row) => [element("button", { className: "link" }, row.label)], key: (row) => row.label });
const effectText = (row) => (row.direction ? `${signed(row.effect)} (${signed(row.low)} to ${signed(row.high)})` : "");
const effectColumn = numberColumn("Effect (95% interval)", effectText, (row) => (row.direction ? Number(row.effect) : Infinity));
const prevalenceColumn = numberColumn("Samples with it", (row) => row.prevalence && percent(row.prevalence), (row) => -(row.prevalence ?? 0));

function finding(row) {
  if (row.direction) return [sign(row.direction), ` ${row.direction}${row.group ? ` in ${row.group}` : ""}`];
  if (row.kind === "sample") return [`A dropped sample: ${row.reason}`];
  if (row.reason) return [`Not tested: ${row.reason}`];
  return row.mark === "1" ? [sign("hit"), " POST hit only"] : [];
}

const findingColumn = (heading) => ({ heading, isWrapped: true, cell: finding, key: (row) => row.direction || `~${2 - (row.mark ?? -1)}` });

function cladeColumns() {
  return [
    nameColumn("Clade"),
    findingColumn("Direction"),
    effectColumn,
    qColumn("q-value", "ownQ"),
    { heading: "Differs in", cell: (row) => [row.differsIn], key: (row) => row.differsIn },
    numberColumn("Features", (row) => count(row.size), (row) => -row.size),
    prevalenceColumn,
  ];
}

function featureColumns({ features, clades }) {
  return [
    nameColumn("Feature"),
    features.some((row) => row.taxon) && { heading: "Taxon", cell: (row) => [row.taxon], key: (row) => row.taxon || "\uffff" },
    findingColumn("Finding"),
    effectColumn,
    qColumn("Own q-value", "ownQ"),
    clades.length > 0 && numberColumn("Clade", (row) => Number(row.clade) || "", (row) => Number(row.clade) || Infinity),
    numberColumn("POST's q-value", (row) => row.q, (row) => Number(row.rank ?? Infinity)),
    features[0]?.permutationQ && qColumn("By permutation", "permutationQ"),
    prevalenceColumn,
  ].filter(Boolean);
}

const effectFields = (prefix) => ({
  [`${prefix}effect`]: (row) => row.effect,
  [`${prefix}effect_low`]: (row) => row.low,
  [`${prefix}effect_high`]: (row) => row.high,
  [`${prefix}p_value`]: (row) => row.ownP,
  [`${prefix}q_value`]: (row) => row.ownQ,
  [`${prefix}differs_in`]: (row) => row.differsIn || null,
  [`${prefix}group`]: (row) => row.group,
});

const CLADE_FIELDS = {
  clade: (row) => row.number,
  taxon: (row) => row.taxon,
  features: (row) => row.size,
  direction: (row) => row.direction,
  ...effectFields(""),
  prevalence: (row) => row.prevalence,
  lead: (row) => row.lead,
  members: (row) => JSON.stringify(row.members),
};

const FEATURE_FIELDS = {
  feature_id: (row) => row.id,
  label: (row) => row.label,
  taxonomy: (row) => row.lineage,
  finding: (row) => element("p", {}, ...finding(row)).textContent.trim(),
  ...effectFields("feature_"),
  clade: (row) => Number(row.clade) || null,
  prevalence: (row) => row.prevalence,
  p_value: (row) => row.p,
  q_value: (row) => row.q,
};

/** Whether a row has each word of the query, in any of the names that the page shows for it. */
function matcher(query, clades) {
  const plain = (text) => text.toLowerCase().replace(/[_…]/g, " ");
  const wanted = plain(query).trim();
  const clade = /^clade (\d+)$/.exec(wanted)?.[1] ?? clades.find((row) => /^\d+\. /.test(wanted) && plain(row.label).startsWith(wanted))?.number;
  if (clade) return (row) => row.clade === clade;
  const words = wanted.split(/\s+/);
  return (row) => {
    row.names ??= plain(`${row.label} ${row.id} ${row.taxon} ${row.lineage}`);
    return words.every((word) => row.names.includes(word));
  };
}

function featuresIn({ features, untested, samples, clades }, { search = "", show = "all" }) {
  const lists = {
    all: () => (search.trim() ? [...features, ...untested, ...samples] : features),
    differ: () => features.filter((row) => row.mark === "2"),
    hits: () => features.filter((row) => row.mark !== "0"),
    untested: () => untested,
  };
  const rows = (Object.hasOwn(lists, show) ? lists[show] : lists.all)();
  if (!search.trim()) return rows;
  // A whole name comes before those that only hold it.
  const isNamed = (row) => [row.id, row.label].includes(search.trim());
  return rows.filter(matcher(search, clades)).sort((left, right) => isNamed(right) - isNamed(left));
}

/** `name` is that of its section, and starts the names of its parts of the view. */
class Table {
  constructor(article, name, columns, fields) {
    Object.assign(this, { name, columns, section: article.querySelector(`.${name}`) });
    columns.forEach((column, place) => {
      column.header = element("th", { className: column.isNumber ? "number" : "" }, element("button", {}, column.heading));
      column.header.onclick = () => go({ [`${name}Sort`]: (place + 1) * (column.header.ariaSort === "ascending" ? -1 : 1), [`${name}Page`]: "" });
      this.section.querySelector("thead tr").append(column.header);
    });
    this.turners = this.section.querySelectorAll("[data-turn]");
    for (const turner of this.turners) turner.onclick = () => go({ [`${name}Page`]: this.page + Number(turner.dataset.turn) });
    this.section.querySelector("[data-download]").onclick = () => {
      const rows = this.rows.filter((row) => row.kind !== "sample");
      download(`${article.dataset.files}${name}.tsv`, "text/tab-separated-values", tabSeparated(rows, fields));
    };
  }

  show(rows, view) {
    const sort = Number(view[`${this.name}Sort`] ?? 0);
    const sorted = this.columns[Math.abs(sort) - 1];
    for (const column of this.columns) column.header.ariaSort = column === sorted ? (sort > 0 ? "ascending" : "descending") : null;
    this.rows = sorted ? inOrder(rows, sorted.key, Math.sign(sort)) : rows;
    const lastPage = Math.max(0, Math.ceil(rows.length / ROWS_ON_A_PAGE) - 1);
    this.page = Math.min(Math.max(0, parseInt(view[`${this.name}Page`]) || 0), lastPage);
    const first = this.page * ROWS_ON_A_PAGE;
    const shown = this.rows.slice(first, first + ROWS_ON_A_PAGE);
    // Rows that stay are left alone, so that one keeps the keyboard's focus while its figure is open.
    if (shown.length !== this.shown?.length || shown.some((row, place) => row !== this.shown[place])) {
      this.section.querySelector("tbody").replaceChildren(...shown.map((row) => this.line(row)));
    }
    this.shown = shown;
    this.section.querySelector("output").value = shown.length ? `${count(first + 1)}–${count(first + shown.length)} of ${count(rows.length)}` : "No match";
    this.turners[0].disabled = this.page === 0;
    this.turners[1].disabled = this.page === lastPage;
  }

  line(row) {
    const cell = (column) => element("td", { className: column.isWrapped ? "wrapped" : column.header.className }, ...column.cell(row));
    const made = element("tr", { title: `${row.id ?? row.label}\n${row.lineage ?? ""}`.trim() }, ...this.columns.map(cell));
    made.dataset.open = row.key;
    return made;
  }
}

/** Rows without a value stay last either way. */
function inOrder(rows, key, direction) {
  const keyed = rows.map((row) => [key(row), row]);
  const compare = typeof keyed[0]?.[0] === "number" ? compareNumbers : compareTexts;
  keyed.sort(([left], [right]) => (left === Infinity) - (right === Infinity) || direction * compare(left, right));
  return keyed.map(([, row]) => row);
}
