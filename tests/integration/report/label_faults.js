// The labels of the page's figures that overlap each other or leave their figure.
[...document.querySelectorAll("svg")].flatMap((svg) => {
  const edge = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
  const overlap = (one, other) =>
    Math.min(one.right, other.right) > Math.max(one.left, other.left) + 0.5 &&
    Math.min(one.bottom, other.bottom) > Math.max(one.top, other.top) + 0.5;
  return labels.flatMap(([text, box], index) => {
    const isCut = box.left < edge.left || box.right > edge.right || box.top < edge.top || box.bottom > edge.bottom;
    const covered = labels.slice(0, index).filter(([, other]) => overlap(box, other));
    return [...(isCut ? [`${text} is cut`] : []), ...covered.map(([other]) => `${text} covers ${other}`)];
  });
});
