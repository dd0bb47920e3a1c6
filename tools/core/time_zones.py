"""Look up time zones by the names that people use. A name that could mean several is not found."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# CLDR names each zone's city in these languages.
LANGUAGES = ("en", "zh", "zh_Hant", "ru", "uk", "ja", "ko", "de", "es", "fr", "pt")
# People give these places as their zone, but no zone is named after them.
OTHER_NAMES = {
    "Asia/Shanghai": "beijing, peking, china, shenzhen, guangzhou, 北京, 中国, 深圳, 广州, пекин",
    "Asia/Kolkata": "india, mumbai, delhi, new delhi, bengaluru, bangalore",
    "Europe/Moscow": "msk, мск, московское, по москве, по мск, saint petersburg, санкт-петербург",
    "Europe/London": "uk",
    "America/Los_Angeles": "san francisco, seattle",
}
TIME_WORD = re.compile(r"_(?:time|time_?zone|время)$|时间$|時間$")
OFFSET = re.compile(r"(?:utc|gmt)_?([+−-])_?(\d\d?)(?::?00)?")


def find_zone(written: str) -> str | None:
    """Return the name of the zone that is meant by a name, a city, or an offset in whole hours."""
    key = TIME_WORD.sub("", _key(written))
    if offset := OFFSET.fullmatch(key):
        # The signs of the Etc zones are reversed: Etc/GMT-8 is eight hours ahead.
        key = f"etc/gmt{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    return zone_spellings().get(key) or _other_spellings().get(key)


def zone_label(name: str) -> str:
    """Return a zone's name as people read it, which for Etc/GMT-8 is UTC+8."""
    offset = re.fullmatch(r"Etc/GMT([+-]\d+)", name)
    return f"UTC{-int(offset[1]):+}" if offset else name.removeprefix("Etc/")


@cache
def zone_spellings() -> dict[str, str]:
    """Map each zone's name and city, in lower case, to the zone's name."""
    names = available_timezones()
    # Etc/GMT+2 is two hours behind GMT, which is not what anybody means by GMT+2.
    cities = ((name.rpartition("/")[2], name) for name in names if not name.startswith("Etc/"))
    return _unambiguous(cities) | {name.lower(): name for name in names}


@cache
def _other_spellings() -> dict[str, str]:
    others = {_key(place): zone for zone, places in OTHER_NAMES.items() for place in places.split(",")}
    return _unambiguous(_translated_cities()) | others


def _translated_cities() -> Iterator[tuple[str, str]]:
    from babel import Locale

    for language in LANGUAGES:
        for name, names in Locale.parse(language).time_zones.items():
            if "city" in names and name.lower() in zone_spellings():
                yield names["city"], name


def _unambiguous(places: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map places to zones, leaving out an ambiguous one such as West (in Australia and in Brazil)."""
    zones = defaultdict(set)
    for place, name in places:
        zones[_key(place)].add(name)
    return {key: min(names) for key, names in zones.items() if len(names) == 1 or _keep_one_time(names)}


def _keep_one_time(names: Iterable[str]) -> bool:
    seasons = [datetime(datetime.now().year, month, 15) for month in (1, 7)]
    return len({tuple(map(ZoneInfo(name).utcoffset, seasons)) for name in names}) == 1


def _key(written: str) -> str:
    return "_".join(written.lower().split())
