import re

import charset_normalizer

# The detector misreads short Western text as other scripts. Those have runs of high bytes; an accent stands alone.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){3}")
_CYRILLIC = re.compile(r"[А-ЯЁІЇЄ]+|[А-ЯЁІЇЄ]?[а-яёіїє]+|[№°µ«»–—]")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
WINDOWS = ("cp1252", "cp1251", "gb18030", "cp932")
DOS = ("cp850", "cp866", "gb18030", "cp932")


def encoding_of(content: bytes, code_pages: tuple[str, ...] = WINDOWS) -> str:
    """Unicode if it can be, and else one of a system's code pages: Western, Cyrillic or Asian."""
    western, cyrillic, *asian = code_pages
    runs = re.findall(r"[^\0-\x7f]+", content[:100_000].decode(cyrillic, "replace"))
    legacy = (
        [western] if not _OTHER_SCRIPT.search(content) else [cyrillic] if all(map(_CYRILLIC.fullmatch, runs)) else asian
    )
    for candidates in (
        ["utf_16", "utf_16_le"] if content[:100].count(0) > 4 or content[:2] in _BYTE_ORDER_MARKS else ["utf_8"],
        legacy,
    ):
        if match := charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=10).best():
            return match.encoding
    return western


def decoded(content: bytes) -> str:
    return content.decode(encoding_of(content), "replace").removeprefix("\ufeff")
