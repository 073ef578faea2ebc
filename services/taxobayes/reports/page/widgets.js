// Elements, numbers, the tooltip and sortable tables. Data enter the page only as text nodes.

const byId = (id) => document.getElementById(id);
const wholeNumbers = new Intl.NumberFormat("en");
const count = (value) => wholeNumbers.format(value);

function percent(fraction) {
  const value = 100 * fraction;
  if (value > 99.95 && fraction < 1 - 1e-9) return ">99.9%";
  if (value > 0 && value < 0.1) return `${Number(value.toPrecision(2))}%`;
  return `${value.toFixed(value > 0 && value < 10 ? 2 : 1)}%`;
}

function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function block(className, background, width = "") {
  const element = html("span", { className });
  Object.assign(element.style, { background, width });
  return element;
}

function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

function facts(list, pairs) {
  fill(list, pairs.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));
}

function withTip(element, describe) {
  const tip = byId("tip");
  element.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event);
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  });
  for (const type of ["pointerleave", "click"]) {
    element.addEventListener(type, () => (tip.hidden = true));
  }
  return element;
}

const CELLS = {
  text: (value) => html("span", { title: value }, value),
  id: String,
  count,
  percent,
  share: percent,
  number: (value) => (value && value < 1 ? value.toPrecision(2) : value.toFixed(1)),
  flag: (value) => (value ? html("span", { className: "badge" }, "likely") : ""),
  stack: (draw) => draw(),
};
const collator = new Intl.Collator("en", { numeric: true });

// A row is {cells, ...}, with null for a missing value. Those sort last in both directions.
class SortableTable {
  constructor(table, columns, decorate = () => {}) {
    Object.assign(this, { columns, decorate, rows: [], body: html("tbody") });
    this.headings = columns.map(({ label, kind, help = "" }, place) => {
      const button = html("button", { onclick: () => this.sortBy(place) }, label);
      return html("th", { className: kind, title: help }, kind === "stack" ? label : button);
    });
    table.append(html("thead", {}, html("tr", {}, ...this.headings)), this.body);
  }

  sortBy(place) {
    const first = this.columns[place].kind === "text" ? 1 : -1;
    this.direction = this.sorted === place ? -this.direction : first;
    this.sorted = place;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[place].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.show(this.rows);
  }

  compare(a, b) {
    if (a === null || b === null) return (a === null) - (b === null);
    return this.direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  }

  show(rows) {
    this.rows = rows;
    const { sorted } = this;
    const order = (a, b) => this.compare(a.cells[sorted], b.cells[sorted]);
    const shown = sorted === undefined ? rows : [...rows].sort(order);
    fill(this.body, shown.map((row) => (row.element ??= this.draw(row))));
  }

  draw(row) {
    const line = html("tr");
    this.columns.forEach(({ kind }, place) => {
      const value = row.cells[place];
      const cell = html("td", { className: kind }, value === null ? "–" : CELLS[kind](value));
      if (kind === "share") cell.style.setProperty("--share", value);
      line.append(cell);
    });
    this.decorate(line, row);
    return line;
  }
}
