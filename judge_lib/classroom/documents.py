"""Reads a .tex, .md or .txt file as the text that a judge will see."""

from pathlib import Path

from judge_lib.classroom.latex.reader import Document, read_document
from judge_lib.classroom.pictures import pictures_in
from judge_lib.errors import InputError
from judge_lib.files import read_text

TEXT_SUFFIXES = (".tex", ".md", ".txt")


def read_text_file(path: Path, class_folder: Path | None = None) -> Document:
    """LaTeX goes through the LaTeX reader, and any other text is taken as it is."""
    if path.suffix.lower() == ".tex":
        return read_document(path, class_folder)
    try:
        text = read_text(path).strip()
    except InputError as error:
        return Document("", errors=(str(error),))
    return Document(text, pictures=frozenset(pictures_in(text)))


def is_readme(path: Path) -> bool:
    """Whether the file is a README or a licence, which describes its folder."""
    return path.stem.lower() in ("readme", "license", "licence")
