"""Which languages a name may be in. Open-Meteo finds a local name only when asked in its language."""

import unicodedata

# Keyed by the first word of a letter's Unicode name. Kana come first, since Japanese mixes them with Chinese letters.
_BY_SCRIPT = {
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "CJK": "zh ja",
    "HANGUL": "ko",
    "CYRILLIC": "ru uk bg sr kk",
    "ARABIC": "ar fa ur",
    "DEVANAGARI": "hi mr ne",
    "GREEK": "el",
    "HEBREW": "he",
    "THAI": "th",
    "LAO": "lo",
    "KHMER": "km",
    "MYANMAR": "my",
    "TIBETAN": "bo",
    "BENGALI": "bn",
    "GURMUKHI": "pa",
    "GUJARATI": "gu",
    "ORIYA": "or",
    "TAMIL": "ta",
    "TELUGU": "te",
    "KANNADA": "kn",
    "MALAYALAM": "ml",
    "SINHALA": "si",
    "THAANA": "dv",
    "GEORGIAN": "ka",
    "ARMENIAN": "hy",
    "ETHIOPIC": "am",
}
_LATIN = "en es pt fr de it pl nl tr cs sv da fi ro hu hr vi"


def languages_of(name: str) -> list[str]:
    """The languages to try, in order."""
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in name}
    return next((languages for script, languages in _BY_SCRIPT.items() if script in scripts), _LATIN).split()
