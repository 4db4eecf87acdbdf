"""Results as Markdown tables and a chart, and their place in the manual."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
Row = dict[str, object]


def table_lines(row: Row, first: bool) -> str:
    cells = f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:,}' for cell in row.values())} |"
    return f"| {' | '.join(row)} |\n|{' --- |' * len(row)}\n{cells}" if first else cells


def publish(suite: str, rows: list[Row]) -> None:
    """Replace the table under the suite's marker."""
    table = "".join(table_lines(row, not number) + "\n" for number, row in enumerate(rows))
    marker = f"<!-- {suite} -->\n"
    PAGE.write_text(re.sub(rf"{marker}(\|.*\n)*", lambda _: marker + table, PAGE.read_text()))
    if suite == "side_by_side":
        PAGE.with_suffix(".svg").write_text(_chart({row["Gateway"]: row["Calls/s"] for row in rows}))


def _chart(rates: dict[str, int]) -> str:
    height, scale = 44 + 30 * len(rates), 420 / max(rates.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" font-family="sans-serif" font-size="14">',
        f'<rect width="720" height="{height}" rx="8" fill="#fff"/>',
        '<text x="220" y="24" font-weight="bold">Calls per second, on one core</text>',
    ]
    for number, (name, rate) in enumerate(rates.items()):
        top, colour = 38 + 30 * number, "#3b4fd8" if name.startswith("Remit") else "#9aa1ad"
        parts += [
            f'<text x="210" y="{top + 16}" text-anchor="end">{name}</text>',
            f'<rect x="220" y="{top}" width="{rate * scale:.0f}" height="22" rx="3" fill="{colour}"/>',
            f'<text x="{228 + rate * scale:.0f}" y="{top + 16}">{rate:,}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
