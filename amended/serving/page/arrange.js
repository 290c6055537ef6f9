// Where labels go on the map: more similar is nearer the centre, and no two overlap.

const GAP = 4;
const ROUNDS = 200;

/** The centre of each label, in pixels. The first is the word; the others are its neighbours. */
export function arrange(neighbours, sizes, width, height) {
  const scores = neighbours.map((each) => each.score);
  const best = Math.max(...scores);
  const spread = best - Math.min(...scores) || 1;
  const middle = (axis) =>
    neighbours.reduce((sum, each) => sum + each.position[axis], 0) / scores.length;
  const boxes = [
    { x: 0, y: 0 },
    ...neighbours.map(({ position: [x, y], score }) => {
      // Seen from the word, its neighbours often all lie on one side; seen from their middle, never.
      const angle = Math.atan2(y - middle(1), x - middle(0));
      const reach = 0.45 + (0.45 * (best - score)) / spread;
      return {
        x: (Math.cos(angle) * reach * width) / 2,
        y: (Math.sin(angle) * reach * height) / 2,
      };
    }),
  ].map((box, index) => ({ ...box, ...sizes[index] }));

  for (let round = 0; round < ROUNDS; round += 1) {
    boxes.forEach((one, index) => boxes.slice(index + 1).forEach((other) => separate(one, other)));
    Object.assign(boxes[0], { x: 0, y: 0 });
    for (const box of boxes) {
      box.x = clamp(box.x, (width - box.width) / 2 - GAP);
      box.y = clamp(box.y, (height - box.height) / 2 - GAP);
    }
  }
  return boxes.map(({ x, y }) => ({ x: x + width / 2, y: y + height / 2 }));
}

/** Push two overlapping labels apart, along the axis that moves them least. */
function separate(one, other) {
  const across = (one.width + other.width) / 2 + GAP - Math.abs(one.x - other.x);
  const down = (one.height + other.height) / 2 + GAP - Math.abs(one.y - other.y);
  if (across <= 0 || down <= 0) return;
  const axis = across < down / 2 ? "x" : "y";
  const push = ((axis === "x" ? across : down) / 2) * (one[axis] > other[axis] ? 1 : -1);
  one[axis] += push;
  other[axis] -= push;
}

function clamp(value, limit) {
  return Math.max(-limit, Math.min(limit, value));
}
