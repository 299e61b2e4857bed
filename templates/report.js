// The view lives in the address, so that reloading, Back and a copied link all keep it.

const articles = document.querySelectorAll("article");
const [search, dialog, tooltip] = ["input[type=search]", "dialog", "#tooltip"].map((selector) => document.querySelector(selector));
const outcomes = [];
let current;

const readView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Changes parts of the view. A `step` is one that Back undoes. */
function go(changes, { step = false } = {}) {
  const parts = Object.entries({ ...readView(), ...changes }).filter(([, value]) => value);
  history[step ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(parts)}`);
  render();
}

function start(index) {
  const article = articles[index];
  const outcome = readOutcome(article, data.outcomes[index]);
  outcome.cladeTable = outcome.clades.length > 0 ? new Table(article, "clades", cladeColumns(), CLADE_FIELDS) : null;
  outcome.featureTable = new Table(article, "features", featureColumns(outcome), FEATURE_FIELDS);
  outcome.select = article.querySelector("select");
  outcome.select.onchange = () => go({ show: outcome.select.value, featuresPage: "" });
  return outcome;
}

function render() {
  const view = readView();
  const index = articles[Number(view.outcome)] ? Number(view.outcome) : 0;
  articles.forEach((article, other) => (article.hidden = other !== index));
  for (const button of document.querySelectorAll("[data-section]")) button.ariaCurrent = Number(button.dataset.section) === index;
  if (!outcomes[index]) {
    outcomes[index] = start(index);
    // A picture that is wider than the screen starts at its middle, unless it is read from the left.
    for (const picture of articles[index].querySelectorAll("[data-file$='tree.svg'] .picture")) picture.scrollLeft = (picture.scrollWidth - picture.clientWidth) / 2;
  }
  current = outcomes[index];
  if (search.value !== (view.search ?? "")) search.value = view.search ?? "";
  current.select.value = view.show ?? "all";
  current.cladeTable?.show(current.clades, view);
  current.featureTable.show(featuresIn(current, view), view);

  const row = current.byKey.get(view.open);
  if (row) dialog.querySelector(".explanation").replaceChildren(...details(row, current));
  if (row && !dialog.open) dialog.showModal();
  if (!row && dialog.open) dialog.close();
}

/** The row that an element of a table or a figure stands for. */
function rowAt(target) {
  const { open, row, clade } = target.closest("[data-open], [data-row], [data-clade]")?.dataset ?? {};
  return current.byRank.get(row) ?? current.byKey.get(open ?? `clade${clade}`);
}

function copy(paragraph) {
  getSelection().selectAllChildren(paragraph);
  // Where the browser refuses, the paragraph is at least selected.
  navigator.clipboard?.writeText(paragraph.textContent).catch(() => {});
}

document.onclick = ({ target }) => {
  const [row, figure, { section, members }] = [rowAt(target), target.closest("figure"), target.dataset];
  if (row) go({ open: row.key }, { step: true });
  if (section) go({ outcome: section, cladesPage: "", featuresPage: "", cladesSort: "", featuresSort: "" }, { step: true });
  if (members) {
    go({ open: "", search: `clade ${members}`, show: "", featuresPage: "" }, { step: true });
    current.featureTable.section.scrollIntoView();
  }
  if (target.matches("[data-copy]")) copy(current.article.querySelector(".methods"));
  if (target.matches("[data-save]")) download(figure.dataset.file, "image/svg+xml", new XMLSerializer().serializeToString(figure.querySelector("svg")));
};

document.onpointerover = ({ target, clientX, clientY }) => {
  const row = target.closest("svg") && rowAt(target);
  tooltip.hidden = !row;
  if (!row) return;
  tooltip.textContent = row.kind === "clade" ? row.label : `${row.label} ${row.taxon}`;
  Object.assign(tooltip.style, { left: `${Math.max(0, Math.min(clientX + 12, innerWidth - 340))}px`, top: `${clientY + 14}px` });
};

search.oninput = () => {
  go({ search: search.value, show: "", featuresPage: "" });
  current.featureTable.section.scrollIntoView();
};
search.onkeydown = ({ key }) => key !== "Enter" || current.featureTable.section.querySelector("tbody button")?.focus() || false;
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === search || dialog.open) return;
  event.preventDefault();
  search.select();
};
dialog.onclose = () => readView().open && go({ open: "" });
window.onpopstate = render;
render();
