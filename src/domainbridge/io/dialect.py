"""A delimited file's separator and quoting, and where its rows end."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from domainbridge.encode.names import match_names
from domainbridge.errors import InputError
from domainbridge.io.table import Request
from domainbridge.io.text import MAX_ROW_CHARACTERS
from domainbridge.wording import quoted

_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+'


@dataclass
class Dialect:
    """How one file is written. `quoting` is off for tab-separated text in which a quote is just a character."""

    file: str
    separator: str
    padded: bool  # Spaces stand between a separator and a quoted cell.
    quoting: bool = True

    def whole_rows(self, block: str, text: TextIO) -> str:
        """Return `block` without padding, reading on from `text` if it ends inside a quoted cell."""
        block, edge = self._unpadded(block), re.escape(self.separator)
        if not self.quoting or '"' not in block or _paired_on_each_line(block):
            return block
        closed = rf'{_QUOTED}" *+(?![^{edge}\n])'
        on_one_line = "" if self.separator == "\t" else r'|"[^"\n]*+(?:""[^"\n]*+)*+"'
        sound = re.compile(rf'(?:[^"]++|(?<=[^{edge}\n])"|{closed}{on_one_line})*+')
        start = 0
        while (found := sound.match(block, start)) and (start := found.end()) < len(block):
            still_open = (
                re.compile(_QUOTED).fullmatch(block, start) and len(block) - start < MAX_ROW_CHARACTERS
            )
            if still_open and (more := "".join(text.readlines(1 + (len(block) - start) // 2))):
                block += self._unpadded(more)
            elif self.separator == "\t":
                self.quoting = False
                break
            else:
                raise InputError(
                    f"{self.file}: the quotation mark that opens {quoted(block[start : start + 61])} is never "
                    "closed. Close or remove it, or check that the file is complete."
                )
        return block

    def _unpadded(self, text: str) -> str:
        if self.separator == " ":
            return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
        if not self.padded:
            return text
        return re.sub(rf'{re.escape(self.separator)} +"(?!")', lambda _: f'{self.separator}"', text)


def _paired_on_each_line(block: str) -> bool:
    """Say quickly that no quoted cell runs past the end of a line, which is the usual case."""
    data = np.frombuffer(block.encode(), np.uint8)
    starts = np.append(0, np.flatnonzero(data == ord("\n")))
    return not np.bitwise_xor.reduceat((data == ord('"')).view(np.uint8), starts).any()


def find_dialect(head: str, request: Request) -> Dialect:
    """Return the dialect of a file that starts with `head`."""
    if re.search(r"(?m)^[-+\d.]+(?: \d+:[-+\d.eE]+){3}", head[:1000]):
        raise InputError(f"{request.name} looks like an svmlight file. Give --format svmlight.")
    if request.separator is None:
        separator = _sniffed_separator(head, request)
    else:
        separator = _SEPARATOR_NAMES.get(request.separator.lower(), request.separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"--separator is one character, or tab or space; got {quoted(request.separator)}.")
    return Dialect(request.name, separator, padded=f"{separator} " in _outside_quotes(head))


def _outside_quotes(head: str) -> str:
    return re.sub(rf'(?<![^\n\t;|, ]){_QUOTED}"?', "x", head) if '"' in head else head


def _sniffed_separator(head: str, request: Request) -> str:
    first, _, rest = head.partition("\n")
    if (
        len(request.columns) <= 4
        and not rest.startswith("\n")
        and match_names([first.strip('"')], request.columns)
    ):
        return _NO_SEPARATOR  # One column, whose text may hold anything.
    suffixes = {suffix.lower() for suffix in request.path.suffixes}
    if (".tsv" in suffixes or request.format == "tsv") and "\t" in head:
        return "\t"
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|," if suffixes & {".csv", ".tsv"} else "\t;|, ")
    # Quoted text, apostrophes, padding and the title rows at the top would all mislead it.
    bare = _outside_quotes(head)
    bare = bare.replace("'", "").replace('"', "")
    lines = [" ".join(filter(None, line.split(" "))) for line in bare.split("\n")]
    lines = [line for line in lines if line][:100]
    present = [each for each in sniffer.preferred if any(each in line for line in lines)]
    if len(present) == 1 and sum(present[0] in line for line in lines) > len(lines) / 2:
        return present[0]  # The usual case, on which the sniffer is slow if the lines are long.
    try:
        return sniffer.sniff("\n".join(lines[len(lines) // 3 :][:20]), "".join(sniffer.preferred)).delimiter
    except csv.Error:
        return ","
