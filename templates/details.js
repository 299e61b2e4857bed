// One clade or feature: what its tests say, and its figure.

const strong = (text) => element("strong", {}, text);
const unbroken = (name, value) => `${name}\u00a0=\u00a0${value.replace("-", "−")}`;

function difference(row, { contrast, per }) {
  const what = { abundance: "abundance where present", presence: "presence", both: "overall abundance" }[row.differsIn];
  const way = Number(row.effect) > 0 ? "higher" : "lower";
  const effect = `log₂ fold change ${signed(row.effect)}${per}, 95% interval ${signed(row.low)} to ${signed(row.high)}`;
  return `: its ${what} is ${way} ${row.group ? `in ${row.group}` : contrast} (${effect}; ${unbroken("q", row.ownQ)}).`;
}

function postSentence(row, facts) {
  const both = (p, q) => `${unbroken("p", p)}, ${unbroken("q", q)}`;
  const permuted = row.permutationP ? `, and by permutation ${both(row.permutationP, row.permutationQ)}` : "";
  const share = row.ownShare === "0" ? "under 1" : row.ownShare;
  const driver = row.driver ? `, and the largest neighbour, ${row.driverLabel}, gives ${row.driverShare}%` : "";
  const source = row.bestC === "0" ? " It borrows nothing." : ` It gives ${share}% of the statistic${driver}.`;
  return `POST has ${both(row.p, row.q)}${permuted}.${"shares" in facts ? source : ""}`;
}

/** What a row's tests say, in words. */
function verdict(row, facts) {
  if (row.kind === "sample") return [strong("This sample was dropped"), `, as one of those ${row.reason}.`];
  if (row.kind === "clade") {
    const mixed = row.direction === "mixed" ? " Some of its features go the other way." : "";
    return [strong("This clade differs"), `${difference(row, facts)}${mixed} Its strongest member is ${row.leadLabel}.`];
  }
  const clade = Number(row.clade) ? ` It is in clade\u00a0${row.clade}.` : "";
  if (row.reason) return [strong("This feature was not tested"), `, since ${row.reason}.${clade}`];
  if (row.direction) return [strong("This feature differs"), `${difference(row, facts)}${clade} ${postSentence(row, facts)}`];
  const own = row.ownQ === "NA" ? "" : ` (${unbroken("q", row.ownQ)})`;
  const lead = row.mark === "1" ? "A POST hit only" : "Not a hit";
  return [strong(lead), `. The feature itself is not shown to differ${own}.${clade} ${postSentence(row, facts)}`];
}

/** Adds a row's points and lines to the outcome's axes. The bytes are those of `Drawing::into_bytes`. */
function paint(svg, canvas, drawing) {
  const bytes = Uint8Array.from(atob(drawing), (character) => character.charCodeAt(0));
  const at = (across, height) => `${across} ${(canvas.bottom - canvas.unit * height).toFixed(1)}`;
  const add = (outline, stroke, width) => {
    const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
    const attributes = { d: outline, fill: "none", stroke, "stroke-width": width, "stroke-linecap": "round" };
    for (const [name, value] of Object.entries(attributes)) path.setAttribute(name, value);
  };
  const heights = canvas.places.map(([, ofZero]) => ofZero);
  let next = canvas.strokes.reduce((sum, stroke) => sum + stroke.across.length, 0);
  for (let sample = 0; next < bytes.length; ) {
    sample += bytes[next];
    if (bytes[next++] < 255) heights[sample++] = bytes[next++];
  }
  const ofSample = (sample) => at(canvas.places[sample][0], heights[sample]);
  for (const thread of canvas.threads) add(`M${thread.map(ofSample).join("L")}`, "#e6e9ec", 0.8);
  for (const [colour, samples] of canvas.series) add(samples.map((sample) => `M${ofSample(sample)}h.01`).join(""), colour, 2 * canvas.radius);
  next = 0;
  for (const { colour, width, across } of canvas.strokes) add(`M${across.map((x) => at(x, bytes[next++])).join("L")}`, colour, width);
}

function abundanceFigure(row, { article, canvas }) {
  if (row.drawing === undefined) return row.reason ? [] : [element("p", { className: "note" }, "The page has no room for its figure.")];
  const figure = article.querySelector("template[data-blank]").content.firstElementChild.cloneNode(true);
  figure.dataset.file = `${article.dataset.files}${row.label.replace(/[^\w]+/g, "-")}.svg`;
  paint(figure.querySelector("svg"), canvas, row.drawing);
  return [figure];
}

function details(row, outcome) {
  const borrowing = outcome.article.querySelector(`template[data-borrowing="${row.rank}"]`)?.content.cloneNode(true);
  const members = element("button", { className: "link" }, `List its ${count(row.size)} feature${row.size === "1" ? "" : "s"}`);
  members.dataset.members = row.number;
  const words = element("div", {},
    element("p", { className: "verdict" }, ...verdict(row, outcome.article.dataset)),
    ...(row.kind === "clade" ? [members] : [row.lineage, row.id !== row.label && row.id].filter(Boolean).map((text) => element("p", { className: "note" }, text))));
  const taxon = row.kind !== "clade" && row.taxon && !row.label.includes(row.taxon) ? [" ", element("span", {}, row.taxon)] : [];
  return [element("h3", {}, row.label, ...taxon), element("div", { className: "figures" }, words, ...abundanceFigure(row, outcome)), borrowing ?? ""];
}
