"""Every model setting, declared once for the commands, the forms, the store and the estimator."""

import json
import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from pebls.errors import SettingError

MetricName = Literal["mvdm", "overlap", "jeffrey", "jensen-shannon"]
ExemplarWeights = Literal["used-correct", "inherit", "off"]
Vote = Literal["majority", "inverse", "inverse-square", "linear", "exponential"]
Scale = Literal["minmax", "zscore", "unit", "none"]
ScoreName = Literal["accuracy", "balanced", "mcc"]

FEATURE_WEIGHTS = ("none", "gain-ratio", "info-gain", "chi-square", "shared-variance", "triangle")
DEFAULT_WINDOW = 17


def _setting(default: Any, help: str, limits: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "limits": limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a model is trained and how it votes. The defaults are classic PEBLS.

    >>> Settings(k=5, vote="inverse").flags()
    ['-k', '5', '--vote', 'inverse']
    """

    k: int = _setting(1, "Neighbours that vote; those tied with the k-th vote too.", (1, 10**6))
    power: float = _setting(1.0, "Power r of each difference: 1 Manhattan, 2 Euclidean.", (0.1, 10))
    metric: MetricName = _setting("mvdm", "How two nominal values differ.")
    exemplar_weights: ExemplarWeights = _setting(
        "used-correct", "A new exemplar's counts: 1 and 1, its neighbour's, or no weights at all."
    )
    feature_weights: str = _setting(
        "none", f"{', '.join(FEATURE_WEIGHTS)}, or a file of feature,weight rows."
    )
    vote: Vote = _setting("majority", "How a neighbour's vote falls off with its distance.")
    decay: float = _setting(1.0, "The rate a in the exponential vote, exp(-a * d).", (0, 10**6))
    smoothing: float = _setting(
        0.0, "Pull rare values towards the class prior, as if by this many records.", (0, 10**9)
    )
    scale: Scale = _setting("minmax", "How numeric features are scaled.")
    bins: int | None = _setting(
        None, "Make numeric features nominal, in this many bins of equal width.", (2, 10_000)
    )
    window: int | None = _setting(
        None, f"Letters around each labelled position; odd, {DEFAULT_WINDOW} if unset.", (1, 1001)
    )
    kmer: int = _setting(1, "Each position's feature is this many letters from there on.", (1, 12))
    pool: int = _setting(
        0, "A position's table also counts the values up to this many positions away.", (0, 1000)
    )
    calibrate: bool = _setting(False, "Turn votes into probabilities, learned from held-out votes.")
    balance: bool = _setting(False, "Calibrate as if all classes were equally common.")
    context: int = _setting(
        0, "Calibrate with the votes of this many positions on each side too.", (0, 50)
    )
    seed: int = _setting(0, "Seed of the training order and of calibration.", (0, 2**32 - 1))
    shuffle: bool = _setting(True, "Train in a seeded shuffle, or in the order of import.")
    max_weight: float | None = _setting(
        None, "After training, drop exemplars whose weight is above this.", (1, 10**9)
    )
    drop_redundant: bool = _setting(
        False, "After training, keep only exemplars that the earlier ones misclassify (IB2)."
    )

    def __post_init__(self) -> None:
        for setting in SETTINGS:
            object.__setattr__(self, setting.name, setting.checked(getattr(self, setting.name)))
        if self.window is not None and self.window % 2 == 0:
            raise SettingError(
                f"--window {self.window} has no centre; use {self.window - 1} or {self.window + 1}"
            )
        if self.context or self.balance:
            object.__setattr__(self, "calibrate", True)
        self.own_feature_weights()

    def uncalibrated(self) -> "Settings":
        return replace(self, calibrate=False, balance=False, context=0)

    def own_feature_weights(self) -> dict[str, float] | None:
        """The user's weights by feature, which `feature_weights` holds as a JSON object."""
        if self.feature_weights in FEATURE_WEIGHTS:
            return None
        try:
            weights = {name: float(u) for name, u in json.loads(self.feature_weights).items()}
        except (ValueError, TypeError, AttributeError):
            raise SettingError(
                f"--feature-weights {self.feature_weights!r} is unknown; "
                f"use {', '.join(FEATURE_WEIGHTS)} or the path of a file"
            ) from None
        for name, weight in weights.items():
            if not 0 <= weight < math.inf:
                raise SettingError(f"feature {name!r} has weight {weight}; use 0 or more")
        return weights

    def flags(self) -> list[str]:
        """The options of `pebls train` that give these settings."""
        words = []
        for setting in SETTINGS:
            value = getattr(self, setting.name)
            if value == setting.default:
                continue
            if setting.kind is bool:
                words.append(setting.flag if value else f"--no-{setting.flag[2:]}")
            else:
                words += [setting.flag, str(value).removesuffix(".0")]
        return words


@dataclass(frozen=True)
class Goal:
    """What to tune for, and for how many seconds if not by a fixed amount of work."""

    score: str = "accuracy"
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.score not in (names := get_args(ScoreName)):
            raise SettingError(f"--score {self.score!r} is unknown; use {', '.join(names)}")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise SettingError(f"--time is {self.seconds:g}; give a number of seconds above 0")


@dataclass(frozen=True)
class Setting:
    """One field of `Settings`, as a form or a table needs it."""

    name: str
    annotation: Any
    default: Any
    help: str
    limits: tuple[float, float] | None

    @property
    def flag(self) -> str:
        return f"-{self.name}" if len(self.name) == 1 else f"--{self.name.replace('_', '-')}"

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.annotation) if get_origin(self.annotation) is Literal else ()

    @property
    def kind(self) -> type:
        """int, float, str or bool."""
        return str if self.choices else (get_args(self.annotation) or (self.annotation,))[0]

    def checked(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if self.choices and value not in self.choices:
            raise SettingError(f"{self.flag} {value!r} is unknown; use {', '.join(self.choices)}")
        if self.limits:
            low, high = self.limits
            expected, noun = (
                (Integral, "a whole number") if self.kind is int else (Real, "a number")
            )
            if not (isinstance(value, expected) and low <= float(value) <= high):
                raise SettingError(f"{self.flag} is {value!r}; use {noun} from {low} to {high:,}")
        return self.kind(value)


SETTINGS = tuple(Setting(f.name, f.type, f.default, **f.metadata) for f in fields(Settings))
