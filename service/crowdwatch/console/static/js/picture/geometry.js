// Points in the picture run from 0 to 1, x right and y down.

const within = (value, low, high) => Math.min(Math.max(value, low), high);

export const inPicture = (point) => point.map((v) => Math.round(within(v, 0, 1) * 1e4) / 1e4);
export const plus = ([x, y], [dx, dy]) => [x + dx, y + dy];
export const minus = ([x, y], [dx, dy]) => [x - dx, y - dy];
export const halfway = (a, b) => inPicture(plus(a, b).map((v) => v / 2));
export const position = ([x, y]) => ({ left: `${x * 100}%`, top: `${y * 100}%` });
export const topmost = (points) => points.reduce((a, b) => (b[1] < a[1] ? b : a));
export const lowest = (points) => points.reduce((a, b) => (b[1] > a[1] ? b : a));

/** The shape moved by `offset`, as far as the picture's edges let it go. */
export function shifted(points, offset) {
  const allowed = offset.map((by, axis) => {
    const values = points.map((point) => point[axis]);
    return within(by, -Math.min(...values), 1 - Math.max(...values));
  });
  return points.map((point) => inPicture(plus(point, allowed)));
}

export function crossesItself(points) {
  const side = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const parts = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0;
  const edges = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  return edges.some((one) => edges.some((other) => parts(one, other) && parts(other, one)));
}
