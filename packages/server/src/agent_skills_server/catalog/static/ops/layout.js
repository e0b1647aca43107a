// Places a directed graph in layers, left to right. Parts that do not touch are laid out apart, and packed in rows.

export const NODE_HEIGHT = 48;
const COLUMN_GAP = 56;
const ROW_GAP = 12;
const PART_GAP = 28;
const SWEEPS = 5;

/** Nodes are {id, width} and edges {from, to}. Gives copies with `x` and `y` or with `points`, and the whole size. */
export function layout(nodes, edges, rowWidth) {
  const cells = new Map(nodes.map((node) => [node.id, cell(node)]));
  const links = edges
    .map((edge) => ({ edge, from: cells.get(edge.from), to: cells.get(edge.to) }))
    .filter(({ from, to }) => from && to && from !== to);
  for (const link of links) {
    link.from.links.push(link);
    link.to.links.push(link);
  }
  const whole = { nodes: [], edges: [], width: 0, height: 0 };
  let [left, top] = [0, 0];
  for (const part of parts([...cells.values()])) {
    const own = part.flatMap((each) => each.links.filter((link) => link.from === each));
    rank(part);
    const layers = layered(part, own);
    const [width, height] = [across(layers), down(layers)];
    if (left && left + width > rowWidth) [left, top] = [0, whole.height + PART_GAP];
    for (const each of layers.flat()) {
      each.x += left;
      each.y += top;
      if (each.node) whole.nodes.push({ ...each.node, x: each.x, y: each.y - NODE_HEIGHT / 2, width: each.width });
    }
    for (const { edge, path } of own) {
      const points = path.flatMap(({ x, y, width }) => [[x, y], [x + width, y]]);
      whole.edges.push({ ...edge, points: points.slice(1, -1) });
    }
    whole.width = Math.max(whole.width, left + width);
    whole.height = Math.max(whole.height, top + height);
    left += width + PART_GAP;
  }
  return whole;
}

/** A node's place, or without a node, the lane in which an edge passes through a layer. */
function cell(node) {
  const [width, height] = node ? [node.width, NODE_HEIGHT] : [0, 0];
  return { node, width, height, layer: 0, x: 0, y: 0, links: [], before: [], after: [] };
}

function parts(cells) {
  const seen = new Set();
  const found = [];
  for (const first of cells) {
    if (seen.has(first)) continue;
    const part = new Set([first]);
    for (const each of part) {
      seen.add(each);
      for (const { from, to } of each.links) part.add(from).add(to);
    }
    found.push([...part]);
  }
  return found.sort((a, b) => b.length - a.length);
}

/** Each node goes one layer after all that point to it. A cycle is cut where it is first met. */
function rank(part) {
  const owed = new Map(part.map((each) => [each, each.links.filter((link) => link.to === each).length]));
  const ready = part.filter((each) => !owed.get(each));
  while (owed.size) {
    const next = ready.pop() ?? owed.keys().next().value;
    owed.delete(next);
    for (const { from, to } of next.links) {
      if (from !== next || !owed.has(to)) continue;
      to.layer = Math.max(to.layer, next.layer + 1);
      owed.set(to, owed.get(to) - 1);
      if (!owed.get(to)) ready.push(to);
    }
  }
}

function layered(part, links) {
  const layers = [];
  for (const each of part) (layers[each.layer] ??= []).push(each);
  for (const link of links) {
    link.path = [link.from];
    for (let layer = link.from.layer + 1; layer < link.to.layer; layer++) {
      link.path.push(cell(null));
      layers[layer].push(link.path.at(-1));
    }
    link.path.push(link.to);
    link.path.slice(1).forEach((each, index) => {
      each.before.push(link.path[index]);
      link.path[index].after.push(each);
    });
  }
  return layers;
}

function across(layers) {
  let x = 0;
  for (const layer of layers) {
    const width = Math.max(...layer.map((each) => each.width));
    for (const each of layer) Object.assign(each, { x, width });
    x += width + COLUMN_GAP;
  }
  return x - COLUMN_GAP;
}

/** Sweeps to and fro, moving each cell towards the middle of its neighbours, which also undoes most crossings. */
function down(layers) {
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      for (const each of layer) {
        if (each[side].length) each.y = each[side].reduce((sum, other) => sum + other.y, 0) / each[side].length;
      }
      spread(layer.sort((a, b) => a.y - b.y));
    }
  }
  const all = layers.flat();
  const top = all.reduce((least, each) => Math.min(least, each.y - each.height / 2), Infinity);
  for (const each of all) each.y -= top;
  return all.reduce((most, each) => Math.max(most, each.y + each.height / 2), 0);
}

/** Cells that would overlap become one block, centred on where they wanted to be. */
function spread(layer) {
  const blocks = [];
  let used = 0;
  for (const each of layer) {
    each.offset = used + each.height / 2;
    used += each.height + ROW_GAP;
    let block = { shift: each.y - each.offset, count: 1 };
    while (blocks.length && blocks.at(-1).shift > block.shift) {
      const above = blocks.pop();
      const count = above.count + block.count;
      block = { shift: (above.shift * above.count + block.shift * block.count) / count, count };
    }
    blocks.push(block);
  }
  const shifts = blocks.flatMap(({ shift, count }) => Array(count).fill(shift));
  layer.forEach((each, index) => (each.y = each.offset + shifts[index]));
}
