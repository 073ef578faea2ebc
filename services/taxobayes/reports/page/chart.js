// The taxonomy chart: rings of clades around the one in focus, and an outline of the largest.

const TURN = 2 * Math.PI;
const HOLE = 62;
const RADIUS = 298;
const RINGS = 6;
const LISTED = 13;
const THINNEST = 0.004; // radians
const LETTER = 5.9; // about the width of a letter in a label

// A sample's clades. `taxa` lists parents before their children.
function cladesOf(taxa, sample) {
  const clades = new Map();
  const clade = (place) => {
    if (!clades.has(place)) {
      const parent = place ? clade(taxa[place].parent) : null;
      const made = { ...taxa[place], parent, direct: 0, reads: 0, children: [] };
      parent?.children.push(made);
      clades.set(place, made);
    }
    return clades.get(place);
  };
  sample.called.forEach((place, i) => {
    clade(place).direct += sample.calls[i];
    for (let it = clade(place); it; it = it.parent) it.reads += sample.calls[i];
  });
  for (const it of clades.values()) it.children.sort((a, b) => b.reads - a.reads);
  return clade(0);
}

// A chain of clades that hold nearly the same reads is drawn as its last, which leaves rings for
// the species. The reads that stop on the way show as a gap.
function lastOfChain(clade) {
  let last = clade;
  while (last.children.length === 1 && last.children[0].reads >= 0.9 * clade.reads) {
    last = last.children[0];
  }
  return last;
}

const branches = (clade) => clade.children.map(lastOfChain);

function arcsOf(clade, start, perRead, ring, arcs) {
  const isWhole = (child) => child.children.length && child.reads * perRead >= 0.99 * TURN;
  for (const child of branches(clade)) {
    const end = start + child.reads * perRead;
    if (branches(child)[0]?.reads >= 0.99 * child.reads || (!ring && isWhole(child))) {
      arcsOf(child, start, perRead, ring, arcs); // its own ring would say nothing
    } else if (end - start >= THINNEST) {
      arcs.push({ clade: child, start, end, ring });
      if (ring + 1 < RINGS) arcsOf(child, start, perRead, ring + 1, arcs);
    }
    start = end;
  }
  return arcs;
}

const point = (radius, angle) => `${radius * Math.sin(angle)} ${-radius * Math.cos(angle)}`;

// In two halves, since one arc cannot be a whole circle.
function curve(radius, from, to) {
  const half = (angle) => `A${radius} ${radius} 0 0 ${+(to > from)} ${point(radius, angle)}`;
  return point(radius, from) + half((from + to) / 2) + half(to);
}

function colourOf({ start, end, ring }) {
  const hue = 200 + (360 * (start + end)) / 2 / TURN;
  return `oklch(${0.74 + 0.035 * ring} ${0.115 - 0.008 * ring} ${hue})`;
}

function fitted(name, room) {
  const letters = Math.floor(room / LETTER);
  if (name.length <= letters) return name;
  const short = name.replace(/^(\p{Lu})\p{Ll}+ (?=\p{Ll})/u, "$1. ");
  return short.length <= letters ? short : `${short.slice(0, letters - 1)}…`;
}

// Along the ring or across it, whichever has more room.
function labelOf({ clade, start, end }, inner, outer, id) {
  const radius = (inner + outer) / 2;
  const angle = (start + end) / 2;
  const [along, across] = [(end - start) * radius - 10, outer - inner - 6];
  if (along > across) {
    const upright = Math.cos(angle) > 0;
    const d = `M${upright ? curve(radius, start, end) : curve(radius, end, start)}`;
    const text = svg("textPath", { href: `#${id}`, startOffset: "50%" }, fitted(clade.name, along));
    return [svg("path", { id, d, fill: "none" }), svg("text", {}, text)];
  }
  if (along < 3) return [];
  const degrees = (360 * angle) / TURN + (angle < Math.PI ? -90 : 90);
  const transform = `translate(${point(radius, angle)}) rotate(${degrees})`;
  return [svg("text", { transform }, fitted(clade.name, across))];
}

function drawRings(focus, arcs, total, zoom) {
  const rings = arcs.reduce((most, arc) => Math.max(most, arc.ring + 1), 1);
  const width = (RADIUS - HOLE) / (rings + 0.7); // the last ring is wider, for species' names
  const edge = (ring) => (ring < rings ? HOLE + width * ring : RADIUS);
  const describe = ({ name, rank, reads }) =>
    `${name} (${rank})\n${count(reads)} reads, ${percent(reads / total)} of the sample`;
  const [shapes, labels] = [[], []];
  for (const arc of arcs) {
    const { clade, start, end, ring } = arc;
    const [inner, outer] = [edge(ring), clade.children.length ? edge(ring + 1) : RADIUS];
    const d = `M${curve(outer, start, end)}L${curve(inner, end, start)}Z`;
    const shape = svg("path", { class: "arc", d, fill: colourOf(arc), "data-taxid": clade.taxid });
    shape.onclick = () => zoom(clade);
    shapes.push(withTip(shape, () => describe(clade)));
    labels.push(...labelOf(arc, inner, outer, `label${shapes.length}`));
  }
  const centre = svg("circle", { class: "centre", r: HOLE - 3 });
  centre.onclick = () => zoom(branchAbove(focus));
  fill(byId("chart"), [
    ...shapes,
    ...labels,
    withTip(centre, () => describe(focus)),
    svg("text", { class: "middle", y: -8 }, fitted(focus.name, 1.55 * HOLE)),
    svg("text", { class: "middle", y: 9 }, count(focus.reads)),
  ]);
}

function branchAbove(clade) {
  let above = clade.parent ?? clade;
  while (above.parent && lastOfChain(above) !== above) above = above.parent;
  return above;
}

// All the branches of the focus and, while there is room, the largest clades within them.
function listedClades(focus) {
  const listed = new Set(branches(focus));
  const next = [...listed].flatMap(branches);
  while (listed.size < LISTED && next.length) {
    const largest = next.sort((a, b) => a.reads - b.reads).pop();
    listed.add(largest);
    next.push(...branches(largest).slice(0, LISTED));
  }
  return listed;
}

function drawOutline(focus, arcs, zoom) {
  const colours = new Map(arcs.map((arc) => [arc.clade, colourOf(arc)]));
  const listed = listedClades(focus);
  const cells = (reads, ...name) => [
    html("span", {}, ...name),
    html("span", { className: "count" }, count(reads)),
    html("span", { className: "percent" }, percent(reads / focus.reads)),
  ];
  const outline = (clade, depth) => {
    const width = `${(100 * clade.reads) / focus.reads}%`;
    const row = cells(clade.reads, clade.name, html("small", {}, clade.rank));
    row[0].style.paddingLeft = `${0.8 * depth}em`;
    const level = block("level", colours.get(clade) ?? "#a9b4bf", width);
    const below = branches(clade).filter((it) => listed.has(it));
    const button = html("button", { onclick: () => zoom(clade) }, ...row, level);
    return [button, ...below.flatMap((it) => outline(it, depth + 1))];
  };
  const items = branches(focus).flatMap((it) => outline(it, 0));
  const rest = branches(focus).reduce((left, child) => left - child.reads, focus.reads);
  const where = items.length ? "Called above these" : `Called as ${focus.name}`;
  if (rest) items.push(html("div", {}, ...cells(rest, where)));
  fill(byId("outline"), items.map((item) => html("li", {}, item)));
}

function drawChart(focus, total, zoom) {
  const arcs = arcsOf(focus, 0, TURN / focus.reads, 0, []);
  if (!focus.children.length) arcs.push({ clade: focus, start: 0, end: TURN, ring: 0 });
  drawRings(focus, arcs, total, zoom);
  drawOutline(focus, arcs, zoom);
  const lineage = [];
  for (let it = focus; it; it = it.parent) lineage.unshift(it);
  fill(byId("trail"), lineage.map((it) => html("button", { onclick: () => zoom(it) }, it.name)));
}
