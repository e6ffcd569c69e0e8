"""Users' text in a CSV file."""

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(cell: str) -> str:
    """With a leading apostrophe where a spreadsheet would take it for a formula."""
    is_formula = cell.startswith(_FORMULA_SIGNS) or cell.lstrip().startswith(_FORMULA_SIGNS)
    return f"'{cell}" if is_formula else cell
