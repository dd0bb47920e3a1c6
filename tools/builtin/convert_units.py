"""The `convert_units` tool, which is built on pint."""

import asyncio
import functools
import math
import re
import threading
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ponderbot.definition import ToolError, tool
from tools.builtin.arithmetic.parser import Parser
from tools.builtin.phrases import rewrite

if TYPE_CHECKING:
    import pint

MAX_CHARACTERS = 200
USAGE_HINT = 'Write it like "5 miles to km". Currencies cannot be converted.'
AMOUNT = r"(?<![\^\w])(?<!\^-)([-+−]?\.?\d(?:[\d.,]|[ /](?=\d)|e[-+]?\d)*(?: (?:thousand|[mb]illion))?)"
# pint evaluates what it is given, so only names, joined simply and with one-digit powers, reach it.
FACTOR = r"(?:°?[^\W\d]+|%)(?:\^-?\d)?"
UNIT = re.compile(rf"{FACTOR}(?: ?[*/ ] ?{FACTOR}){{0,5}}")
# What people mean by these is not what pint does, or pint does not know them. The likelier meaning is first.
ALIASES = {
    "degF": "f °f fahrenheit 华氏度 华氏 華氏",
    "degC": "c °c celsius centigrade 摄氏度 摄氏 攝氏",
    "kelvin": "k °k",
    "km/h": "kph kmh kmph",
    "km": "km k 公里 千米",
    "m": "m 米",
    "minute": "m",
    "cm": "cm 厘米",
    "mm": "mm 毫米",
    "mile": "英里",
    "foot": "英尺",
    "inch": "英寸",
    "kg": "公斤 千克 kilo kilos kgs",
    "g": "g 克",
    "ounce": "oz ounce ounces",
    "stone": "st",
    "pound": "磅",
    "jin": "斤",
    "liter": "升",
    "ml": "ml 毫升",
    "gallon": "加仑",
    "floz": "oz ounce ounces",
    "cup": "c",
    "oil_barrel": "bbl barrel barrels",
    "international_acre": "acre acres",
    "ft^2": "sqft",
    "m^2": "sqm 平方米",
    **{unit: unit.lower() for unit in ("kW", "Wh", "kWh", "Ah", "mAh", "Hz")},
    **{unit: f"{unit.lower()} {unit.lower()}s" for unit in ("Mbit", "Gbit", "Mbyte", "Gbyte")},
    "rps": "hz hertz",
    "degree": "°",
}
WORD = re.compile(r"[^\W\d]+")
DATA_UNIT = re.compile(r"(?P<prefix>[kmgtp]i?|)(?P<letter>b)(?P<rate>ps|)", re.IGNORECASE)
# Only their case tells these from a thousandth, a megatonne, a nanometre and the small calorie.
CASE_SENSITIVE_ALIASES = {
    **{unit: unit for unit in ("Mm", "Mg", "Ml", "MAh")},
    **dict.fromkeys(("MT", "mt"), "metric_ton"),
    "NM": "nautical_mile",
    "Nm": "joule",
    "PS": "metric_horsepower",
    **dict.fromkeys(("Cal", "Calorie", "Calories"), "kcal"),
}
PHRASES = {
    r"^from ": "",
    r"\bhalf an? ": "0.5 ",
    r"(^|\bin |\bis )(?-i:an?|An|A(?! to | in )) (?=[a-z]{2})": r"\g<1>1 ",
    r"^how many (.+?) (?:are |is )?(?:there )?(?:in )?(?=-?\d)(.+)": r"\2 to \1",
    r"\*\*": "^",
    r"\b([kcm]?m|ft|in|yd|mi|s)([23])\b": r"\1^\2",
    r"(?:degrees? |deg |° )(?=[cfk])": "",
    r"(?<![a-z])(?:fl\.? ?oz|fluid ounces?)": "floz",
    r"(?<![a-z])(nautical|metric|imperial|long|short|light|troy) (?=[a-z])": r"\1_",
    r"(?<![a-z])us (?=gal|cup|pint|quart|floz)": "",
    r"\b(?:uk|british) (?=gal|cup|pint|quart|floz)": "imperial_",
    r"\bsq\.? ([a-z]+)\.?": r"sq \1",
    r"\bcu\.? ([a-z]+)\.?": r"cubic \1",
    r"\b(?:ft[ -]lbs?|lbs?[ -]ft)\b": "foot_pound",
    r"(?<=\d)['′]": " ft ",
    r"\b(ft|feet|foot) +(\d+)(?= to )": r"\1 \2 inch",
    r"(?<=\d)[\"″]": " inch ",
}
_pint_lock = threading.Lock()  # pint's caches are not safe between threads


@tool(outside=False)
async def convert_units(expression: str) -> str:
    """Convert units, such as 5 miles to km."""
    if len(expression) > MAX_CHARACTERS:
        raise ToolError(f"The expression is too long. {USAGE_HINT}")
    text = re.sub("⁻?[¹²³]", r"^\g<0>", re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", expression)).replace("º", "°")
    text = rewrite(unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-"), PHRASES)
    sides = re.fullmatch(
        r"(.+)(?: to | into | as |->|→|=|换算成|转换?[为成]|等于多少|是多少)(.+)", text, re.IGNORECASE
    )
    if not (sides := sides or re.fullmatch("(.+) in (.+)", text, re.IGNORECASE)):
        raise ToolError(f"The unit to convert to is missing. {USAGE_HINT}")
    return await asyncio.to_thread(_convert, sides[1].strip(), sides[2].strip(" ?"))


def _convert(source: str, target: str) -> str:
    import pint

    lead, *pieces = re.split(AMOUNT, source)
    if lead and pieces:
        raise ToolError(USAGE_HINT)
    terms = list(zip(pieces[::2], pieces[1::2], strict=True)) or [("1", lead)]
    with _pint_lock:
        try:
            *units, wanted = _compatible_units([*(name for _, name in terms), target])
            amounts = [float(Parser(amount).evaluate()) for amount, _ in terms]
            first, *rest = map(_registry().Quantity, amounts, units)
            sign = math.copysign(1, amounts[0])
            value = sum((sign * part for part in rest), first).to(wanted).magnitude  # 5 ft 10 in
        except (pint.PintError, ArithmeticError, ValueError, AssertionError):
            raise ToolError(f"That cannot be converted. {USAGE_HINT}") from None
        if not math.isfinite(value):
            raise ToolError("The result is too large.")
        if _registry().Quantity(1, wanted).check("[temperature]"):
            value = round(value, 9) + 0.0  # offsets leave 32 °F at 6e-14 °C
    digits = min(max(10, len(str(int(value)))), 15)
    return f"{source} = {Decimal(f'{value:.{digits}g}'):{'f' if 1e-9 < abs(value) < 1e21 else 'g'}} {target}"


def _compatible_units(names: list[str]) -> list[Any]:
    """Choose units that all measure one thing: oz is a weight beside g, and a volume beside ml."""
    words = WORD.findall(" ".join(names))
    if "ML" in words:
        raise ToolError("ML can be read in two ways. Write ml or megaliter.")
    options = [_candidate_units(name, words) for name in names]
    for kind in options[-1]:
        if all(kind in meanings for meanings in options):
            return [meanings[kind] for meanings in options]
    raise ToolError(f"{' and '.join(name.strip() for name in names)} measure different things.")


def _candidate_units(name: str, words: list[str]) -> dict[Any, Any]:
    """Return the name's likeliest unit of each kind, keyed by root units, which keep angles and bits."""
    import pint

    name = name.strip(" ,").removesuffix(" and")
    by_word = WORD.sub(lambda word: (*_aliases(word[0], words), word[0])[0], name)  # mb/s
    meanings: dict[Any, Any] = {}
    for spelling in filter(UNIT.fullmatch, (*_aliases(name, words), by_word, name, name.lower())):
        with suppress(pint.PintError, ValueError, TypeError, KeyError, AssertionError):
            unit = _registry().parse_units(spelling)
            meanings.setdefault(_registry().get_root_units(unit)[1], unit)
    if not meanings:
        raise ToolError(f"{name!r} is not a known unit. {USAGE_HINT}")
    return meanings


def _aliases(name: str, words: list[str]) -> list[str]:
    if data := DATA_UNIT.fullmatch(name):
        prefix = "k" if data["prefix"] in ("k", "K") else data["prefix"].capitalize()
        unit = prefix + ("bit" if _means_bits(data, words) else "byte") + ("/s" if data["rate"] else "")
        return [unit, "mbar"] if name.lower() == "mb" else [unit]
    if name in CASE_SENSITIVE_ALIASES:
        return [CASE_SENSITIVE_ALIASES[name]]
    return [unit for unit, aliases in ALIASES.items() if name.lower() in aliases.split()]


def _means_bits(unit: re.Match[str], words: list[str]) -> bool:
    """Read a small b alike in the whole expression: as bits beside Mb, and as bytes in `40 gb to mb`."""
    if unit["rate"]:
        return unit["letter"] == "b" or unit[0].isupper()
    if unit["letter"] == "B":
        return False
    others = [it for it in map(DATA_UNIT.fullmatch, words) if it]
    sizes = [it[0] for it in others if not it["rate"]]
    # Somebody who writes Mb, or both kB and kb, minds the case.
    if any(it[0].isupper() and it.endswith("b") for it in sizes) or unit[0][:-1] + "B" in sizes:
        return True
    if any(it["rate"] and it["letter"] == "b" and not it[0].islower() for it in others):
        raise ToolError(f"{unit[0]} can be read in two ways here. Write bit or byte in place of its b.")
    return not any(it != "b" and it.islower() for it in sizes)


@functools.cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint

    registry: pint.UnitRegistry[Any] = pint.UnitRegistry()
    registry.define("jin = 500 * gram")
    registry.define("international_acre = 43560 * foot ** 2")  # pint's own is the retired survey acre
    registry.define("mpg = mile / gallon")
    return registry
