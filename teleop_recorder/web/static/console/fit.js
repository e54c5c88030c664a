/** Shrinks `text` from its size in the style sheet until `box` need not scroll. */
export function fit(text, box, smallestPx) {
  text.style.fontSize = "";
  let size = parseFloat(getComputedStyle(text).fontSize);
  while (box.scrollHeight > box.clientHeight && size > smallestPx) {
    size *= 0.93;
    text.style.fontSize = `${size}px`;
  }
}
