"""A record beside one neighbour, with each feature's share of the distance between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size

from pebls import workbench as wb
from pebls.tui import paint
from pebls.tui.listing import name_of, weight_text
from pebls.tui.panel import Panel
from pebls.tui.words import MUTED, figure, fitted, line, lines, percent, plain, tail


@dataclass(frozen=True)
class Comparison:
    model: wb.Model
    name: str
    values: Sequence[str]
    neighbour: wb.Neighbour

    def show_in(self, panel: Panel) -> None:
        near, tabular = self.neighbour, self.model.schema.shape is wb.Shape.TABLE
        title = f"Distance to {name_of(near.exemplar)}, by {'feature' if tabular else 'position'}"
        distance, weight = f"in all {figure(near.distance)}", weight_text(near.exemplar.weight)
        unweighted = f" ({figure(near.raw_distance)} before its weight of {weight})"
        weighed = near.exemplar.weight != 1 and bool(near.distance)
        panel.border_subtitle = distance + unweighted * weighed
        panel.show(self._by_feature if tabular else self._aligned, title, self._rows)

    def _rows(self) -> wb.Rows:
        near = self.neighbour
        rows = zip(
            self.model.features, self.values, near.values, near.costs, near.shares, strict=True
        )
        return wb.Rows.of(("feature", "value", "neighbour", "cost", "share"), list(rows))

    def _largest_first(self) -> list[int]:
        return sorted(range(len(self.values)), key=lambda f: -self.neighbour.shares[f])

    def _by_feature(self, room: Size) -> Content:
        near, order = self.neighbour, self._largest_first()
        titles = "Feature", self.name, name_of(near.exemplar)
        texts = self.model.features, self.values, near.values
        widths = [
            min(max(map(cell_len, [title, *column])), room.width // 4 - 2)
            for title, column in zip(titles, texts, strict=True)
        ]
        spare, top = max(1, room.width - sum(widths) - 13), max(near.shares) or 1

        def row(cells: Sequence[str], style: str) -> Content:
            pairs = zip(cells, widths, strict=True)
            return line(*(fitted(plain(cell, style), width).pad_right(2) for cell, width in pairs))

        return lines(
            line(row(titles, "bold"), (" Share", "bold")),
            *(
                line(
                    row([column[f] for column in texts], "" if near.shares[f] else MUTED),
                    f"{percent(near.shares[f]):>6} ",
                    paint.thin_bar(near.shares[f] / top, spare, "$hue-orange"),
                )
                for f in order
            ),
        )

    def _aligned(self, room: Size) -> Content:
        near, count = self.neighbour, len(self.values)
        names = "", self.name, name_of(near.exemplar)
        margin = min(max(map(cell_len, names)), 14, room.width // 3) + 1
        narrowest = max(cell_len(value[:1]) for value in (*self.values, *near.values))
        step = max(narrowest, min(4, (room.width - margin) // count))
        across = max(1, (room.width - margin) // step)
        blocks = range(0, count, across)
        height = max(1, min(10, (room.height - 1) // len(blocks) - 3))
        drawn = []
        for start in blocks:
            span = slice(start, start + across)
            bars = paint.columns(near.shares[span], height, step, top=max(near.shares))
            ruler = paint.ruler(self.model.features[span], step)
            rows = [*bars, self._letters(self.values, span, step)]
            rows += [self._letters(near.values, span, step), ruler]
            labels = [""] * height + [*names[1:], ""]
            drawn += [
                line(fitted(tail(plain(label, MUTED), margin - 1), margin - 1), " ", row)
                for label, row in zip(labels, rows, strict=True)
            ]
        return lines(*drawn, self._largest(room.width))

    def _letters(self, values: Sequence[str], span: slice, step: int) -> Content:
        alphabet, centre = self.model.schema.alphabet, paint.centre_of(self.model)

        def letter(f: int) -> Content:
            like = "" if values is self.values else self.values[f][:1]
            marked = 0 if f == centre else None
            return fitted(paint.letters(values[f][:1], alphabet, centre=marked, like=like), step)

        return line(*map(letter, range(len(values))[span]))

    def _largest(self, width: int) -> Content:
        near = self.neighbour
        parts = [
            line(
                (f"  {self.model.features[f]} ", "bold"),
                f"{self.values[f]}→{near.values[f]} ",
                (percent(near.shares[f]), "$hue-orange"),
            )
            for f in self._largest_first()[:6]
            if near.shares[f]
        ]
        drawn = plain("Largest:" if parts else "No position differs.", MUTED)
        for part in parts:
            if drawn.cell_length + part.cell_length <= width:
                drawn += part
        return drawn
