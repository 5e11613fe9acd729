"""A class with two problems, and a judge that gives each answer the score written in it."""

import csv
import re
from pathlib import Path

from tests.support import Case, completion, error, run

GRADEBOOK = Path("run/gradebook.csv")


def judge(request):
    """A submission such as "A=7 B=down" scores 7 on problem A, and gets no answer on problem B."""
    letter = re.search(r"Prove (\w)\.", request.prompt)[1]
    answer = re.search(rf"{letter}=(\w+)", request.prompt)
    score = answer[1] if answer else 0
    if score == "down":
        return error(400)
    return completion(f"<points>{score} out of 7</points> On {letter}.", cost=0.01)


class ProblemSetCase(Case):
    def setUp(self):
        super().setUp()
        self.write("set/1.md", "Prove A.")
        self.write("set/2.md", "Prove B.")
        self.write("class/ann.md", "A=7 B=6")
        self.write("class/bo/hw.tex", "A=1")
        self.serve(judge)

    def arguments(self, *words, out="run"):
        problems = () if {"--problem", "--problems"} & set(words) else ("--problems", "set")
        model = () if "--model" in words else ("--model", "m")
        where = ("--base-url", self.server.url, "--out", out)
        return ("call", "class", *problems, *where, *model, *words)

    def grade(self, *words, out="run"):
        return run(*self.arguments(*words, out=out))

    def rows(self):
        with GRADEBOOK.open(newline="", encoding="utf-8-sig") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    def scores(self):
        """Each student's scores and total, with a dash for a blank."""
        return {
            student: " ".join(
                cell or "-" for cell in list(row.values())[1 : list(row).index("note")]
            )
            for student, row in self.rows().items()
        }

    def save(self, rows, encoding="utf-8", **dialect):
        rows = list(rows)
        columns = list(dict.fromkeys(column for row in rows for column in row))
        with GRADEBOOK.open("w", newline="", encoding=encoding) as file:
            writer = csv.DictWriter(file, columns, **dialect)
            writer.writeheader()
            writer.writerows(rows)

    def edit(self, student, column, text, rows=None):
        """Save the gradebook, or an old copy of its `rows`, with one cell changed."""
        rows = rows or self.rows()
        rows[student][column] = text
        self.save(rows.values())

    def feedback(self, student):
        return Path(f"run/feedback/{student}.md").read_text(encoding="utf-8")
