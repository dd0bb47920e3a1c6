import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ponderbot.definition import ToolError
from tests.standins.tool_context import use
from tools.builtin.convert_units import convert_units

RESULTS = {
    "100 F to C": "37.77777778 C",
    "32°F to °C": "0 °C",
    "Convert 20 degrees Celsius in Fahrenheit": "68 Fahrenheit",
    "−40 ℃ to ℉": "-40 °F",
    "5 MILES to KM": "8.04672 KM",
    "5'10\" to cm": "177.8 cm",
    "12 in in cm": "30.48 cm",
    "1½ cups to fl oz": "12 floz",
    "1,000 g to kg": "1 kg",
    "1,5 l to mL": "1500 mL",
    "40 gb to mb": "40000 mb",
    "1 GB to mb": "1000 mb",
    "1 kb to b": "1000 b",
    "1 KB to b": "8000 b",
    "1 kB to kb": "8 kb",
    "3 Mb to kb": "3000 kb",
    "3000 kb to Mb": "3 Mb",
    "3 Mb/s to kb/s": "3000 kb/s",
    "1 Mib to kib": "1024 kib",
    "2 pb to tb": "2000 tb",
    "1 Bps to bps": "8 bps",
    "1 GBPS to kbps": "1000000 kbps",
    "1 Mm to mm": "1000000000 mm",
    "1 Mg to kg": "1000 kg",
    "1 MT to kg": "1000 kg",
    "1 MW to mW": "1000000000 mW",
    "60 miles per hour to kph": "96.56064 kph",
    "100 Mb to MB": "12.5 MB",
    "1 GiB to bytes": "1073741824 bytes",
    "100 square feet to m²": "9.290304 m^2",
    "1 acre to sq ft": "43560 sq ft",
    "3斤换算成公斤": "1.5 公斤",
    "how many feet in 3 yards?": "9 feet",
    "how many ounces are in a pound?": "16 ounces",
    '"half a cup to oz"': "4 oz",
    "What's 1.5 million km in M": "1500000000 M",
    "5 MG to G": "0.005 G",
    "5 NM to km": "9.26 km",
    "500 nm to mm": "0.0005 mm",
    "1013 mb to hPa": "1013 hPa",
    "100 mbps to mb/s": "12.5 mb/s",
    "1 MBps to Mbps": "8 Mbps",
    "8 Gib to GiB": "1 GiB",
    "100 mbit/s to MB/s": "12.5 MB/s",
    "1h 30m to minutes": "90 minutes",
    "-5'10 to cm": "-177.8 cm",
    "60 rpm to Hz": "1 Hz",
    "1 barrel to gallons": "42 gallons",
    "2 Calories to J": "8368 J",
    "1 UK pint to ml": "568.26125 ml",
    "1 cu. ft. to cubic inch": "1728 cubic inch",
}
REFUSALS = {
    "5 usd to eur": "Currencies",
    "1 ML to l": "two ways",
    "100 Mbps to mb/s": "two ways",
    "5 ft to m^0": "not a known unit",
    "5 kg to m": "different things",
    "1 m**9**9**9 to m": "not a known unit",
    "90 degrees to MB": "different things",
    "1 C 1 C to F": "cannot be converted",
    "5 miles": "unit to convert to is missing",
    "1e400 m to km": "cannot be converted",
    "1 m " * 100: "too long",
}


@pytest.mark.parametrize("expression", RESULTS)
async def test_result(expression):
    assert (await use(convert_units, expression=expression)).endswith(f" = {RESULTS[expression]}")


@pytest.mark.parametrize("expression", REFUSALS)
async def test_refusal(expression):
    with pytest.raises(ToolError, match=REFUSALS[expression]):
        await use(convert_units, expression=expression)


sides = st.lists(st.sampled_from([*"109.,/*^- %°", "m", "C", "dB", "per", "e", "inf"]), max_size=6).map(
    "".join
)


@given(sides, sides)
async def test_anything_gives_a_result_or_a_tool_error(source, target):
    with contextlib.suppress(ToolError):
        assert " = " in await use(convert_units, expression=f"{source} to {target}")
