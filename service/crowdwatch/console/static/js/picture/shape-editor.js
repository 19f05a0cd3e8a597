// Draws and edits one outline over a picture, by pointer or by keyboard.

import { html, useLayoutEffect, useRef, useState } from "../core/view.js";
import { Icon } from "../parts/icon.js";
import { halfway, inPicture, minus, plus, position, shifted } from "./geometry.js";
import { Outline, Shapes } from "./layers.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const stepOf = (event) => ARROWS[event.key]?.map((unit) => unit * (event.shiftKey ? 0.05 : 0.005));

/** Runs the action that `actions` has for the pressed key, and keeps the key to itself. */
function onKeys(event, actions) {
  const action = actions[stepOf(event) ? "Arrow" : event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action(stepOf(event));
}

/**
 * While `drawing`, each click adds a corner, until `onFinish` or `onCancel`. Afterwards corners are
 * moved, and unless `names` fixes them, inserted and deleted. `children` are the other shapes.
 */
export function ShapeEditor(props) {
  const { points = [], kind = "info", drawing, names, onChange, onFinish, onCancel } = props;
  const surface = useRef();
  const dragging = useRef(null);
  const toFocus = useRef(null);
  const [cursor, setCursor] = useState([0.5, 0.5]);
  const reshapable = !names && !drawing;

  useLayoutEffect(() => {
    if (drawing) surface.current.focus();
  }, [drawing]);

  useLayoutEffect(() => {
    surface.current.querySelectorAll("button.handle")[toFocus.current]?.focus();
    toFocus.current = null;
  });

  const pointAt = (event) => {
    const { left, top, width, height } = surface.current.getBoundingClientRect();
    return inPicture([(event.clientX - left) / width, (event.clientY - top) / height]);
  };

  const add = (point) => {
    if (String(point) !== String(points.at(-1))) onChange([...points, point]);
  };

  const insertAfter = (index) => {
    const middle = halfway(points[index], points[(index + 1) % points.length]);
    const more = points.toSpliced(index + 1, 0, middle);
    toFocus.current = index + 1;
    onChange(more);
    return more;
  };

  const removeAt = (index) => {
    if (!reshapable || points.length <= 3) return;
    toFocus.current = Math.max(index - 1, 0);
    onChange(points.toSpliced(index, 1));
  };

  /** Until the pointer is lifted, the shape is `reshape(offset from here)`. */
  const drag = (event, reshape) => {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    dragging.current = { from: pointAt(event), reshape };
  };

  const moving = (shape, index) => (by) => shape.with(index, inPicture(plus(shape[index], by)));

  const onPointerMove = (event) => {
    const { from, reshape } = dragging.current ?? {};
    if (reshape) onChange(reshape(minus(pointAt(event), from)));
    else if (drawing) setCursor(pointAt(event));
  };

  const finish = () => {
    if (names || points.length < 3) return;
    toFocus.current = 0;
    onFinish();
  };

  const drawingKeys = {
    Arrow: (step) => setCursor(inPicture(plus(cursor, step))),
    " ": () => add(cursor),
    Enter: finish,
    Backspace: () => onChange(points.slice(0, -1)),
    Escape: onCancel,
  };

  const corner = (point, index) => html`
    <button type="button" class="handle" key=${index} style=${position(point)}
      aria-label="Corner ${names?.[index] ?? index + 1}" tabindex=${drawing ? -1 : 0}
      onPointerDown=${(event) => drawing || drag(event, moving(points, index))}
      onClick=${() => drawing && (index === 0 || index === points.length - 1) && finish()}
      onDblClick=${() => removeAt(index)}
      onKeyDown=${(event) =>
        drawing ||
        onKeys(event, {
          Arrow: (step) => onChange(moving(points, index)(step)),
          Delete: () => removeAt(index),
          Backspace: () => removeAt(index),
          Insert: () => reshapable && insertAfter(index),
          "+": () => reshapable && insertAfter(index),
        })}>
      ${names && html`<span class="tag">${names[index]}</span>`}
    </button>
  `;

  const edge = (point, index) => html`
    <span class="handle between" key=${index} title="Drag to add a corner"
      style=${position(halfway(point, points[(index + 1) % points.length]))}
      onMouseDown=${(event) => event.preventDefault()}
      onPointerDown=${(event) => event.button || drag(event, moving(insertAfter(index), index + 1))} />
  `;

  return html`
    <div class="layer editor ${drawing ? "drawing" : ""}" ref=${surface} role="application"
      aria-label="Drawing area" tabindex=${drawing ? 0 : -1}
      onClick=${(event) => drawing && event.target === surface.current && add(pointAt(event))}
      onKeyDown=${(event) => drawing && onKeys(event, drawingKeys)}
      onPointerMove=${onPointerMove} onLostPointerCapture=${() => (dragging.current = null)}>
      ${props.children}
      ${
        points.length > 0 &&
        html`
        <${Shapes}>
          <${Outline} kind="${kind} chosen" points=${drawing ? [...points, cursor] : points}
            onPointerDown=${(event) => drag(event, (by) => shifted(points, by))} />
        <//>
      `
      }
      <div>${reshapable && points.map(edge)}</div>
      <div>${points.map(corner)}</div>
      ${drawing && html`<span class="crosshair" style=${position(cursor)}><${Icon} name="plus" /></span>`}
    </div>
  `;
}
