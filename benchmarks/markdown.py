"""Figures as text."""


def number(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def markdown_table(heading, rows):
    """Padded, so that it also reads well in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    lines = [heading, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
