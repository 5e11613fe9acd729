import csv
import io
import random
import unittest

from judge_lib.text import csv_line, digest, file_name, printable, printable_lines, unescape_formula


class Text(unittest.TestCase):
    def test_no_break_and_thin_spaces_are_spaces(self):
        self.assertEqual(printable("Lemma\xa07,\u2009n\u202f=\u30001"), "Lemma 7, n = 1")

    def test_what_could_hide_or_move_text_is_spelled_out(self):
        shown = printable("é\x1b[2J\u202e\u200b\u2028\ud800\ue000")
        self.assertEqual(shown, r"é\x1b[2J\u202e\u200b\u2028\ud800\ue000")

    def test_line_ends_and_tabs_can_be_kept(self):
        self.assertEqual(printable_lines("a\r\n\tb\rc\n"), "a\n\tb\\rc\n")

    def test_a_digest_keeps_its_value_because_folders_store_it(self):
        self.assertEqual(digest("ab", "c"), "430fb1b4ac43316eca81")
        self.assertNotEqual(digest("a", "bc"), digest("ab", "c"))

    def test_file_names_stay_distinct_where_case_is_ignored(self):
        names = [file_name(text) for text in ("a", "A", "a/", "../a", ".", "..")]
        self.assertEqual(len({name.lower() for name in names}), 6)
        for name in names:
            self.assertRegex(name, r"^[ax](-[0-9a-f]{6})?$")

    def test_any_text_survives_a_csv_and_none_is_a_formula(self):
        rng = random.Random(0)
        for _ in range(500):
            cells = ["".join(rng.choices("=+-@'\",; \t\r\na", k=rng.randrange(5))) for _ in "ab"]
            [read] = csv.reader(io.StringIO(csv_line(cells), newline=""))
            self.assertEqual(list(map(unescape_formula, read)), cells)
            self.assertFalse(any(cell.lstrip().startswith(tuple("=+-@")) for cell in read))
