"""Rewrites the dates and hours in a name into one form: year first, and 24 hours."""

from __future__ import annotations

import re

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>[0-3]?\d)"
_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?:{_ENDINGS})?"
_GAP = r"[-_., ]{0,2}"
_WITH_MONTH_NAME = [
    re.compile(rf"(?<!\d){_GAP.join(fields)}(?!\d)", re.A | re.I)
    for fields in ((_YEAR, _MONTH, _DAY), (_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
]
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d?)([-_.])(\d\d?)\2{_YEAR}(?!\d)", re.A)
_TWELVE_HOURS = re.compile(
    r"(?<!\d)(1[0-2]|0?[1-9])((?:[-_.:]\d\d){2}(?:[.,]\d+)?)[-_\s]?([ap])m(?![a-z])", re.I
)
# A date and then a whole time, or an hour and minute that another mark sets off from it.
_YEAR_FIRST = re.compile(
    rf"(?<!\d){_YEAR}([-_.]?)[01]\d\2[0-3]\d"
    r"(?:\D{0,4}\d\d\D?\d\d\D?\d\d|(?!\2)\D{1,4}\d\d\D?\d\d)[^/]*$",
    re.A,
)


def spellings(name: str) -> list[str]:
    """What may be a date with its year last gives two more: day first, and month first."""
    name = _TWELVE_HOURS.sub(_of_24_hours, name)
    if _YEAR_FIRST.search(name):  # what stands before it is no part of a date
        return [name]
    for pattern in _WITH_MONTH_NAME:
        name = pattern.sub(_of_numbered_month, name)
    if not _YEAR_LAST.search(name):
        return [name]
    day_first = _YEAR_LAST.sub(lambda f: f"{f['year']}-{f[3]:0>2}-{f[1]:0>2}", name)
    return [name, day_first, _YEAR_LAST.sub(lambda f: f"{f['year']}-{f[1]:0>2}-{f[3]:0>2}", name)]


def _of_24_hours(found: re.Match[str]) -> str:
    return f"{int(found[1]) % 12 + 12 * (found[3].lower() == 'p'):02}{found[2]}"


def _of_numbered_month(found: re.Match[str]) -> str:
    return f"{found['year']}-{_MONTHS.index(found['month'].lower()) + 1:02}-{found['day']:0>2}"
