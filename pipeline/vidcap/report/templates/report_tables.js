// Whether a table fits depends on its columns and names, which no rule on the window's width can know.
function fitTables() {
  for (const table of document.querySelectorAll(".scroll > .figures")) {
    const box = table.parentElement;
    table.classList.remove("wider-than-window");
    table.classList.toggle("wider-than-window", box.scrollWidth > box.clientWidth);
  }
}
addEventListener("resize", fitTables);
fitTables();
