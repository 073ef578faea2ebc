// Many samples side by side: their composition, and the distances between them.

const PALETTE = [
  "#2f8f9d", "#f0a048", "#7b6fc4", "#e36d6d", "#7fb857", "#4f7fd0", "#e3c84f", "#c873b4",
  "#8fd0c8", "#a9805a",
];
const LABELLED = 24; // the most samples that are named beside the distances
const OTHERS = "#c4ccd4";

const sharesOf = (sample) => new Map(sample.rows.map(([place, share]) => [place, share]));

function commonestTaxa(samples) {
  const sums = new Map();
  for (const { rows } of samples) {
    for (const [place, share] of rows) sums.set(place, (sums.get(place) ?? 0) + share);
  }
  return [...sums.keys()].sort((a, b) => sums.get(b) - sums.get(a));
}

// Returns the table's rows.
function drawComposition({ taxa, samples }, choose) {
  const ranked = commonestTaxa(samples);
  const shown = ranked.slice(0, PALETTE.length);
  const keys = shown.map((place, i) => [taxa[place].name, PALETTE[i]]);
  if (ranked.length > shown.length) keys.push(["Others", OTHERS]);
  fill(byId("legend"), keys.map(([name, colour]) => html("li", {}, block("swatch", colour), name)));

  const stack = (sample) => {
    const shares = sharesOf(sample);
    const parts = shown.map((place) => shares.get(place) ?? 0);
    parts.push(sample.rows.reduce((sum, [it, share]) => sum + (shown.includes(it) ? 0 : share), 0));
    const pieces = keys.map(([name, colour], i) =>
      withTip(block("", colour, `${100 * parts[i]}%`), () => `${name}\n${percent(parts[i])}`));
    return html("div", {}, ...pieces);
  };
  const columns = [
    { label: "Sample", kind: "text" },
    { label: "Reads", kind: "count" },
    { label: "Classified", kind: "percent" },
    { label: "Shares", kind: "stack" },
  ];
  const rows = samples.map((it, place) => ({
    place,
    cells: [it.name, it.reads, it.reads ? it.classified / it.reads : null, () => stack(it)],
  }));
  const table = new SortableTable(byId("samples"), columns, (line, { place }) => {
    line.onclick = () => choose(place);
  });
  table.show(rows);
  return rows;
}

// Row i of `distances` holds thousandths, for the samples before i.
function drawDistances({ samples, distances }, choose) {
  const size = samples.length;
  const between = (i, j) => (i === j ? 0 : distances[Math.max(i, j)][Math.min(i, j)] / 1000);
  const canvas = Object.assign(byId("distances"), { width: size, height: size });
  const image = new ImageData(size, size);
  const [near, far] = [[11, 79, 92, 255], [238, 246, 245, 255]];
  for (let pixel = 0; pixel < size * size; pixel++) {
    const distance = between(Math.floor(pixel / size), pixel % size);
    for (let i = 0; i < 4; i++) image.data[4 * pixel + i] = near[i] + (far[i] - near[i]) * distance;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);

  for (const id of size <= LABELLED ? ["across", "down"] : []) {
    fill(byId(id), samples.map(({ name }) => html("li", {}, html("span", {}, name))));
  }

  const place = (offset) =>
    Math.max(0, Math.min(size - 1, Math.floor((size * offset) / canvas.clientWidth)));
  canvas.onclick = (event) => choose(place(event.offsetY));
  withTip(canvas, (event) => {
    const [i, j] = [place(event.offsetY), place(event.offsetX)];
    return `${samples[i].name}\n${samples[j].name}\nDistance ${between(i, j).toFixed(3)}`;
  });
}
