"""The comparison as an SVG bar chart, with one panel and one linear scale for each measure."""

from html import escape

from benchmarks.comparison import MEASURES
from benchmarks.contenders.ours import Errmgr

MARGIN, PANEL, NAMES, LONGEST_BAR, ROW = 20, 450, 100, 190, 22
# The chart brings its own background, because a page's theme need not be the one that the browser reports.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 }
.hint { font-weight: 400; fill: #59636e }
.paper { fill: #fff } .peer { fill: #8c959f } .ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .hint { fill: #9198a1 }
  .paper { fill: #0d1117 } .peer { fill: #6e7681 } .ours { fill: #4493f8 }
}
"""


def chart(results, names):
    panels = [panel for name in names if (panel := _panel(results, name))]
    shapes, top = [], MARGIN
    for start in range(0, len(panels), 2):
        pair = panels[start : start + 2]
        for column, lines in enumerate(pair):
            for row, line in enumerate(lines):
                shapes.append(f'<g transform="translate({MARGIN + column * PANEL} {top + row * ROW})">{line}</g>')
        top += max(map(len, pair)) * ROW + MARGIN
    width = 2 * MARGIN + PANEL * min(2, len(panels))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}">',
            f"<title>errmgr beside its peers</title><style>{STYLE}</style>",
            '<rect class="paper" width="100%" height="100%" rx="8"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _panel(results, name):
    """Returns its lines, from the top."""
    measure = MEASURES[name]
    entries = {kind: figures for kind, figures in results.items() if name in figures}
    if not entries:
        return []
    hint = f'<tspan class="hint" dx="8">{"more" if measure.is_rate else "less"} is better</tspan>'
    lines = [f'<text class="title" y="12">{escape(measure.title.capitalize())}{hint}</text>']
    most = max(figures[name] for figures in entries.values())
    for kind, figures in entries.items():
        length = max(1, round(figures[name] / most * LONGEST_BAR))
        lines.append(
            f'<text y="13">{escape(kind.name)}</text>'
            f'<rect class="{"ours" if kind is Errmgr else "peer"}" x="{NAMES}" y="1" width="{length}" height="15"/>'
            f'<text x="{NAMES + length + 6}" y="13">{measure.text(figures[name], figures.get("stored"))}</text>'
        )
    return lines
