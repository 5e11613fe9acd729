"""Files as people save them."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import unittest
from pathlib import Path

from judge_lib.data.proofs import read_proofs
from judge_lib.data.records import read_records
from judge_lib.errors import InputError
from judge_lib.text import csv_line, unescape_formula
from tests.data.test_proofs import ProofFiles
from tests.support import ROOT, proof

TEXT = 'Let x = "a, b";\nthen\t\u2200\u03b5 \U0001f600 \u2028 \x00 \\frac{1}{2}.'
HEADER = ["id", "problem", "reference", "candidate", "human_score"]
ROWS = [["a", "P", "R", TEXT, "7"], ["b", "P", "R", "C", ""]]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    safe = [[cell.replace("\0", "NUL") for cell in row] for row in rows]  # for Python 3.10
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(safe)
    return text.getvalue().replace("NUL", "\0")


def read_in_a_process(name, preexec_fn=None, **env):
    code = (
        "from pathlib import Path; from judge_lib.data.records import read_records; "
        f"print(ascii(list(read_records(Path({name!r}), ['id']))))"
    )
    env = {**os.environ, "PYTHONPATH": str(ROOT), **env}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=env, preexec_fn=preexec_fn, capture_output=True, text=True)


class Files(ProofFiles):
    def test_every_way_of_saving_gives_the_same_proofs(self):
        clean = delimited([HEADER, *ROWS])
        expected = self.read(clean)
        self.assertEqual([(p.candidate, p.human_score) for p in expected], [(TEXT, 7), ("C", None)])
        records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
        for content in (
            "\ufeff" + clean,
            clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r"),
            *(delimited([HEADER, *ROWS], delimiter) for delimiter in ";\t"),
            delimited([[" ID", "Problem ", "REFERENCE", "Candidate", "Human Score"], *ROWS]),
            delimited([row[::-1] for row in (HEADER, *ROWS)]),
            delimited([[], HEADER, [""] * 5, ROWS[0], [], ROWS[1], [" "]]),
            delimited([["Problem"], ["My proofs, 2027", "", ""], HEADER, *ROWS]),
            delimited([[*row, "", ""] for row in (HEADER, *ROWS)]),
            *(
                delimited([HEADER, [*ROWS[0][:4], seven], [*ROWS[1][:4], nothing]])
                for seven, nothing in (("7.0", "NA"), ("7,0", "null"), (" 7 ", "n/a"))
            ),
            records,
            json.dumps(records),
            "\ufeff" + json.dumps(records, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        ):
            self.assertEqual(self.read(content), expected, content)

    def test_long_cells_are_whole_across_buffers(self):
        rows = [proof(str(n), candidate='x, "y"\n' * 30_000 + "z") for n in range(3)]
        for content in (
            rows,
            json.dumps(rows),
            delimited([list(rows[0]), *(list(r.values()) for r in rows)]),
        ):
            self.assertEqual([len(p.candidate) for p in self.read(content)], [210_001] * 3)

    def test_what_is_ambiguous_or_broken_is_named(self):
        self.rejected("id,problem,solution\na,P,S\n", "reference or the proof")
        self.rejected("id,candidate,score\na,C,1\n", "points or verdicts")
        self.rejected("id,proof,response\na,C,D\n", "both")
        self.rejected("id,candidate\na,C\n\nb,C\na,D\n", "row 5", "row 2")
        self.rejected("id,ID,candidate\na,b,C\n", "two columns")
        self.rejected("id,candidate,human_score\na,C,7,5\n", "row 2", "4 cells")
        self.rejected('id,candidate\na,"never closed\nb,C\n', "row 2", "quoting")
        self.rejected("name,text\na,C\n", "no header", "name,text")
        self.rejected("id,candidate\n", "no proof")
        self.rejected("", "empty")
        self.rejected('{"candidate": "C"}\n\n{"candidate": "\\le"}\n', "row 3", "backslash")
        self.rejected('[{"candidate": "C"},', "never closed")
        self.rejected("[1]", "JSON object", name="f.json")
        for content in (
            "id,candidate\na,\xe9".encode("latin-1"),
            "id".encode("utf-16"),
            b"PK\3\4\x14\0\x9c\xff",
        ):
            self.rejected(content, "CSV UTF-8")

    def test_limits(self):
        self.rejected("id,candidate\na," + "x" * 2_000_001, "row 2", "2,000,000")
        self.rejected([proof("a", candidate="x" * 2_000_001)], "row 1", "2,000,000")
        self.rejected('{"candidate": ' + "[" * 200_000, "nested too deeply")
        self.rejected("id,candidate\n" + "a,b\n" * 1_000_001, "1,000,000 rows")

    @unittest.skipUnless(sys.platform == "linux", "needs a cap on memory")
    def test_one_endless_line_is_rejected_under_a_cap_on_memory(self):
        import resource

        for start in ("id,candidate\na,", '{"candidate": "'):
            with self.write("huge", start).open("ab") as file:
                file.truncate(2 << 30)  # sparse
            ran = read_in_a_process(
                "huge", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (500 << 20,) * 2)
            )
            self.assertIn("2,000,000", ran.stderr)

    def test_any_locale(self):
        self.write("p.csv", "id\n\u2200x\n")
        ran = read_in_a_process("p.csv", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
        self.assertEqual(ran.stdout, "[(2, {'id': '\\u2200x'})]\n")

    def test_what_we_write_we_read_back(self):
        generator = random.Random(7)
        cells = [
            "".join(generator.choices("'=+-@\t\r\n\0\",; a\u00e9", k=generator.randint(0, 5)))
            for _ in range(2000)
        ]
        self.write(
            "f.csv", csv_line(["id", "text"]) + "".join(csv_line([1, cell]) for cell in cells)
        )
        found = [fields["text"] for _, fields in read_records(Path("f.csv"), ["id"])]
        self.assertEqual(list(map(unescape_formula, found)), cells)
        self.assertEqual([cell for cell in found if cell.lstrip()[:1] in tuple("=+-@")], [])

    def test_a_missing_file(self):
        with self.assertRaisesRegex(InputError, "nowhere.csv: cannot be read"):
            read_proofs(Path("nowhere.csv"), lambda proof: proof)

    def test_a_file_that_is_not_text_is_named_with_its_cure(self):
        self.rejected(b"PAR1\x15\x04\xff", "Parquet", "to_json", name="train.parquet")
        self.rejected(b"PK\3\4", "CSV UTF-8", name="grades.XLSX")
        self.rejected("Let n be even.", "--problem", name="alice.tex")
        self.rejected("Let n be even.", "--problem", name="bob.md")

    def test_a_line_end_or_a_nul_at_the_edge_of_a_buffer_changes_nothing(self):
        for length in range(65_512, 65_526):
            found = self.read(f'id,candidate\r\na,{"x" * length}\r\nb,"y\r\n\0z"\r\nc,\r\n')
            self.assertEqual([p.candidate for p in found], ["x" * length, "y\n\0z", ""])

    def test_a_row_with_an_empty_first_cell_is_a_row(self):
        self.assertEqual([p.candidate for p in self.read("solver,candidate\n,C\n , \n")], ["C"])
