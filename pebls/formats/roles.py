"""Which column is the label, the id or the sequence, and which are features of what kind."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from pebls.engine.records import MISSING
from pebls.errors import InputError, SettingError
from pebls.formats.profile import Kind, Profile
from pebls.formats.sequences import label_each_position, unspaced
from pebls.formats.table import (
    ID_NAMES,
    LABEL_NAMES,
    SEQUENCE_NAMES,
    Table,
    default_name,
    first_named,
    folded,
)
from pebls.read_options import ReadOptions

ROLES = ("label", "id", "sequence", "group")
_LIKE_AN_ID = r"(.*[\W_](?i:id)|.*[a-z](Id|ID)|(?i:id)[\W_].*)"
_IDS_IF_UNIQUE = ("name", "index", "row", "no", "no.", "nr", "sample", "key")


@dataclass
class Roles:
    """Columns by position from 0. `reasons` says why a column has its role or is ignored."""

    of: dict[str, int] = field(default_factory=dict)
    ignored: set[int] = field(default_factory=set)
    nominal: set[int] = field(default_factory=set)
    numeric: set[int] = field(default_factory=set)
    reasons: dict[int, str] = field(default_factory=dict)

    def free(self, width: int) -> list[int]:
        taken = {*self.of.values(), *self.ignored}
        return [position for position in range(width) if position not in taken]

    def assign(self, role: str, position: int | None, reason: str) -> None:
        if position is not None and role not in self.of:
            self.of[role] = position
            self.reasons[position] = reason

    def ignore(self, position: int, reason: str) -> None:
        self.ignored.add(position)
        self.reasons[position] = reason


def given_roles(table: Table, options: ReadOptions) -> Roles:
    """What the options say, and then what the file says of itself."""
    roles = Roles()
    for role in ROLES:
        if (column := getattr(options, role)) is not None:
            position = table.find(column, f"--{role}")
            other = next((name for name, at in roles.of.items() if at == position), None)
            if other and {role, other} != {"id", "group"}:
                raise SettingError(f"--{other} and --{role} name the same column; change one")
            roles.assign(role, position, f"--{role}")
    asked = table.find_all(options.ignore, "--ignore")
    for position in sorted(asked - set(roles.of.values())):
        roles.ignore(position, "--ignore")
    roles.nominal = table.find_all(options.nominal, "--nominal")
    roles.numeric = table.find_all(options.numeric, "--numeric")
    if roles.nominal & roles.numeric or options.nominal == options.numeric == "all":
        raise SettingError("--nominal and --numeric name the same column; change one")
    typed = roles.nominal | roles.numeric
    for position in roles.free(table.width):
        marks = table.marks.get(position, set())
        for role in marks.intersection(ROLES):
            roles.assign(role, position, "as the file says")
        if "ignore" in marks and position not in typed:
            roles.ignore(position, "as the file says")
    roles.nominal |= set(table.marked("nominal")) - typed
    roles.numeric |= set(table.marked("numeric")) - typed
    return roles


def assign_by_name(table: Table, roles: Roles, labelled_elsewhere: bool) -> None:
    """A column that the file marks with a kind is a feature, whatever it is called."""
    names, features = table.all_names(), {*table.marked("nominal"), *table.marked("numeric")}
    for role, wanted in (("label", LABEL_NAMES), ("id", ID_NAMES)):
        position = first_named(wanted, names, set(roles.free(table.width)) - features)
        if role == "label" and labelled_elsewhere and position is not None:
            roles.ignore(position, "--labels gives the labels")
        else:
            roles.assign(role, position, "by its name")


def infer_roles(table: Table, profiles: list[Profile], roles: Roles, options: ReadOptions) -> None:
    """Give the remaining roles by what the columns hold. Columns still free are the features."""
    typed = roles.nominal | roles.numeric

    def untyped() -> list[int]:
        return [position for position in roles.free(table.width) if position not in typed]

    for position in untyped():
        profile = profiles[position]
        if profile.kind is Kind.EMPTY and position not in table.declared:
            roles.ignore(position, "empty")
        elif _unnamed(table, position) and 4 * profile.filled < len(profile.text):
            roles.ignore(position, "nearly empty, and without a name")
    if options.shape != "table" and "sequence" not in roles.of:
        _find_sequence(table, profiles, roles, untyped(), options)
    _find_ids(table, profiles, roles, untyped(), by_name=True)
    if "label" not in roles.of and not options.labels:
        _find_label(table, profiles, roles, options)
    _find_ids(table, profiles, roles, untyped(), by_name=False)
    if "sequence" in roles.of:
        for position in roles.free(table.width):
            profile = profiles[position]
            naming = position == 0 or (profile.kind is Kind.TEXT and table.names is None)
            if naming and profile.nearly_unique and not _is_long(profile) and "id" not in roles.of:
                roles.assign("id", position, "its values do not repeat")
            else:
                roles.ignore(position, "beside a sequence; --shape table reads all as columns")
    elif options.ignore == "all":
        for position in untyped():
            roles.ignore(position, "--ignore")


def _unnamed(table: Table, position: int) -> bool:
    return table.names is not None and table.names[position] == default_name(position)


def _find_sequence(
    table: Table, profiles: list[Profile], roles: Roles, among: list[int], options: ReadOptions
) -> None:
    texts = [position for position in among if profiles[position].kind is Kind.TEXT]
    texts = [position for position in texts if table.declared.get(position) != "nominal"]
    named = first_named(SEQUENCE_NAMES, table.all_names(), texts)
    if named is not None and max(map(len, profiles[named].sample)) > 1:
        roles.assign("sequence", named, "by its name")
        return
    # Short words may be a value among many features; long ones can only be the sequence.
    few = table.width - len(roles.ignored) <= 3
    found = [p for p in texts[:50] if profiles[p].sequence_length >= (4 if few else 20)]
    if len(found) > 1 and few and profiles[found[0]].sequence_length < 20:
        found = found[:1] if _runs_along(profiles[found[0]], profiles[found[1]]) else []
    if found:
        longest = max(found, key=lambda position: profiles[position].sequence_length)
        roles.assign("sequence", longest, "by its letters")
    elif few or options.shape:
        others = [*texts, *([roles.of["label"]] if "label" in roles.of else [])]
        for position in texts[:3]:
            varied = len(set(map(len, profiles[position].sample))) > 3
            along = (_runs_along(profiles[position], profiles[p]) for p in others if p != position)
            if varied and any(along):
                roles.assign("sequence", position, "another column runs along it")
    if options.shape and "sequence" not in roles.of:
        raise InputError(
            f"{table.source}: no column looks like a sequence; name it with --sequence"
        )


def _runs_along(sequences: Profile, labels: Profile) -> bool:
    if labels.kind in (Kind.EMPTY, Kind.FRACTIONAL):
        return False
    rows = [None if label == MISSING else label for label in labels.first_rows()]
    return label_each_position(unspaced(sequences.first_rows()), rows)


def _find_ids(
    table: Table, profiles: list[Profile], roles: Roles, among: list[int], by_name: bool
) -> None:
    for position in among:
        profile = profiles[position]
        name = folded(profile.name)
        if by_name:
            unnamed = (
                position == 0
                and _unnamed(table, 0)
                and not _unnamed(table, min(1, table.width - 1))
            )
            named = name in ID_NAMES or re.fullmatch(_LIKE_AN_ID, profile.name)
            found = named or ((unnamed or name in _IDS_IF_UNIQUE) and profile.nearly_unique)
            found = found and profile.kind is not Kind.FRACTIONAL
        else:
            found = profile.names_rows or (position == 0 and profile.counts_rows)
        if found and not by_name and "sequence" in roles.of and _is_long(profile):
            continue
        if found and "id" not in roles.of and profile.nearly_unique:
            held = "it counts the rows" if profile.counts_rows else "its values hardly repeat"
            roles.assign("id", position, "by its name" if by_name else held)
        elif found:
            roles.ignore(position, "looks like an id; --nominal keeps it, --group groups by it")


def _is_long(profile: Profile) -> bool:
    return sum(map(len, profile.sample)) > 60 * len(profile.sample)


def _find_label(table: Table, profiles: list[Profile], roles: Roles, options: ReadOptions) -> None:
    free = roles.free(table.width)
    if "sequence" in roles.of and options.shape != "sequence":
        sequences = profiles[roles.of["sequence"]]
        along = next((p for p in free if _runs_along(sequences, profiles[p])), None)
        roles.assign("label", along, "the first column that runs along the sequence")
    amounts = roles.numeric | {p for p, kind in table.declared.items() if kind == "numeric"}
    symbols = [position for position in free if position not in amounts]
    last = [p for p in free[-1:] if profiles[p].numeric and profiles[p].can_be_last_label]
    if last and last[0] in symbols:
        roles.assign("label", last[0], "the last column that can be one")
    if "sequence" in roles.of:
        symbols = [p for p in symbols if not profiles[p].nearly_unique] or symbols
    fitting = (p for p in reversed(symbols) if profiles[p].can_be_label)
    roles.assign("label", next(fitting, None), "the last column that can be one")
    fallback = [p for p in symbols if not profiles[p].numeric and not profiles[p].names_rows]
    fallback += [p for p in free[-1:] if profiles[p].can_be_label]
    roles.assign("label", max(fallback, default=None), "the last column that can be one")
    if "label" not in roles.of and "sequence" not in roles.of:
        raise InputError(
            f"{table.source}: no column holds a few repeated values, as classes do; "
            "name the label with --label"
        )
