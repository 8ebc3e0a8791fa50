"""Fonts that can write users' labels."""

from collections.abc import Iterable

from bugs.extras import import_extra

INSTALL_HINT = (
    "install a Noto font for that script; for Korean, Chinese and Japanese that is Noto Sans CJK "
    "(apt install fonts-noto-cjk, or brew install --cask font-noto-sans-cjk)"
)
PREFERRED = ("notosanscjk", "malgun.", "applesdgothic", "nanumgothic.", "notosans")  # parts of file names


def find_fonts(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The font families that between them write `texts`, and any characters that no installed font has."""
    fonts = import_extra("matplotlib.font_manager")
    families = list(import_extra("matplotlib").rcParams["font.family"])
    missing = {character for text in texts for character in text if not character.isspace()}
    missing -= _covered(fonts.findfont(fonts.FontProperties()), missing)
    if not missing:
        return families, missing
    # The system is asked afresh because matplotlib's own list omits fonts installed after its first run.
    for path in sorted(fonts.findSystemFonts(), key=_preference):
        try:
            covered = _covered(path, missing)
            if covered:
                fonts.fontManager.addfont(path)
                families.append(fonts.get_font(path).family_name)
        except (OSError, RuntimeError):  # a damaged font, or one of bitmaps
            continue
        missing -= covered
        if not missing:
            break
    return families, missing


def _covered(path: str, characters: set[str]) -> set[str]:
    font = import_extra("matplotlib.font_manager").get_font(path)
    if "lastresort" in font.family_name.lower().replace(" ", ""):  # has a placeholder for every character
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _preference(path: str) -> tuple[list[bool], bool, str]:
    name = path.lower()
    return [part not in name for part in PREFERRED], "regular" not in name, name
