// The sample on show, and the parts of the page that follow it.

const data = JSON.parse(byId("data").textContent);
data.taxa = data.taxa.map(([taxid, parent, rank, name]) => ({ taxid, parent, rank, name }));
const rankLabel = data.rank[0].toUpperCase() + data.rank.slice(1);
const evidence = new SortableTable(byId("evidence"), [
  { label: rankLabel, kind: "text" },
  { label: "Taxid", kind: "id" },
  ...data.columns,
]);
const view = { sample: null, focus: null, rows: [], sampleRows: [] };

function isInFocus(place) {
  for (let it = data.taxa[place]; it.taxid !== view.focus.taxid; it = data.taxa[it.parent]) {
    if (it === data.taxa[0]) return false;
  }
  return true;
}

function showRows() {
  const query = byId("filter").value.trim().toLowerCase();
  const matches = ([name, taxid]) => name.toLowerCase().includes(query) || `${taxid}` === query;
  const rows = view.rows.filter((row) => isInFocus(row.place) && matches(row.cells));
  const within = view.focus.parent ? `, within ${view.focus.name}` : "";
  byId("listed").textContent =
    `${count(rows.length)} of ${count(view.rows.length)} taxa${within}. Choose a heading to sort.`;
  evidence.show(rows);
}

function zoom(clade) {
  view.focus = clade;
  if (clade.reads) drawChart(clade, view.sample.reads, zoom);
  showRows();
}

function showTotals({ reads, classified, rows }) {
  const part = (some) => [count(some), " ", html("small", {}, reads ? percent(some / reads) : "")];
  const totals = [
    ["Reads", [count(reads)]],
    ["Classified", part(classified)],
    ["Unclassified", part(reads - classified)],
    [`Taxa at ${data.rank} rank`, [count(rows.filter(([, share]) => share > 0).length)]],
  ];
  const card = ([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, ...value));
  fill(byId("totals"), totals.map(card));
}

function choose(chosen) {
  const sample = (view.sample = data.samples[chosen]);
  view.rows = sample.rows.map(([place, ...values]) => {
    const { name, taxid } = data.taxa[place];
    return { place, cells: [name, taxid, ...values] };
  });
  for (const row of view.sampleRows) row.element.classList.toggle("chosen", row.place === chosen);
  byId("sample").selectedIndex = chosen;
  byId("current").textContent = sample.name;
  byId("nothing").hidden = sample.classified > 0;
  byId("taxonomy").hidden = !sample.classified;
  const largest = sample.rows.reduce((most, [, share]) => Math.max(most, share), 0);
  byId("evidence").style.setProperty("--largest", largest || 1);
  showTotals(sample);
  facts(byId("provenance"), sample.provenance);
  zoom(cladesOf(data.taxa, sample));
}

byId("title").textContent = data.title;
byId("filter").oninput = showRows;
facts(byId("glossary"), data.columns.map(({ label, help }) => [label, help]));
byId("caveats").hidden = !data.caveats.length;
byId("caveats").textContent = data.caveats.join(" ");
if (data.samples.length > 1) {
  for (const id of ["picker", "overview", "current"]) byId(id).hidden = false;
  fill(byId("sample"), data.samples.map(({ name }) => html("option", {}, name)));
  byId("sample").onchange = (event) => choose(event.target.selectedIndex);
  view.sampleRows = drawComposition(data, choose);
  drawDistances(data, choose);
}
evidence.sortBy(2);
choose(0);
