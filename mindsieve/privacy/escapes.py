r"""Reads a text through its `\u7535` and `\xe7` escapes. A mark replaces whole escapes, and spares the rest."""

import numpy as np

from mindsieve.text.draft import HEX, SPACE, Draft, Edit, among

_VALUES = np.zeros(256, np.int32)
_VALUES[list(HEX)] = [int(chr(digit), 16) for digit in HEX]
_MOST_BACKSLASHES = 4  # JSON in JSON doubles them
_FULL_WIDTH_SHIFT = 0xFEE0


class Unescaped:
    """`draft` is only for searching: it need not be UTF-8."""

    def __init__(self, original: Draft) -> None:
        self.draft = original
        self._ends = self._saved = np.zeros(1, np.int64)  # in `draft`, where each escape ends; bytes saved up to there
        backslashes = original.find(b"\\")
        places = backslashes[among(original.at(backslashes + 1), b"ux")]
        if not len(places):
            return
        digits = [original.at(places + offset) for offset in range(2, 6)]
        is_hex, values = among(np.array(digits), HEX), _VALUES.take(digits)
        is_byte = original.at(places + 1) == ord("x")
        codes = values[0] << 4 | values[1]
        codes = np.where(is_byte, codes, codes << 8 | values[2] << 4 | values[3])
        chosen = is_hex[:2].all(0) & (is_byte | is_hex[2:].all(0))
        if chosen.any():
            self._decode(original, places[chosen], codes[chosen], is_byte[chosen])

    def _decode(self, original: Draft, places: np.ndarray, codes: np.ndarray, is_byte: np.ndarray) -> None:
        starts, stops = places.copy(), places + np.where(is_byte, 4, 6)
        for _ in range(_MOST_BACKSLASHES - 1):
            starts -= original.at(starts - 1) == ord("\\")
        codes = np.where((codes > 0xFF00) & (codes < 0xFF5F), codes - _FULL_WIDTH_SHIFT, codes)
        codes[(codes == 0) | (~is_byte & np.isin(codes, (0xA0, 0x3000)))] = SPACE
        sizes = np.where(is_byte, 1, 1 + (codes >= 0x80) + (codes >= 0x800))
        data = original.data.copy()
        data[starts] = np.choose(sizes - 1, [codes, 0xC0 | codes >> 6, 0xE0 | codes >> 12])
        data[starts + 1] = 0x80 | np.where(sizes == 2, codes, codes >> 6) & 0x3F
        data[starts + 2] = 0x80 | codes & 0x3F
        stays = np.ones(len(data), bool)
        for offset in range(1, _MOST_BACKSLASHES + 5):
            stays[starts[(offset >= sizes) & (starts + offset < stops)] + offset] = False
        self.draft = Draft(data[stays].tobytes(), normalised=original.normalised)
        self._saved = np.append(0, np.cumsum(stops - starts - sizes))
        self._ends = np.append(0, stops) - self._saved

    def in_original(self, edits: list[Edit]) -> list[Edit]:
        if len(self._ends) == 1 or not edits:
            return edits
        bounds = np.array([edit[:2] for edit in edits])
        bounds += self._saved[np.searchsorted(self._ends, bounds, "right") - 1]
        return [(start, stop, edit[2]) for (start, stop), edit in zip(bounds.tolist(), edits, strict=True)]
