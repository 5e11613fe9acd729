"""A base for tests that judge some proofs, sample them, grade the sample and report on it."""

from pathlib import Path
from unittest import mock

from judge_lib import spotcheck
from judge_lib.cli.reading import up_to_date
from judge_lib.reports.study.human import add_grades
from judge_lib.reports.study.loading import load_study
from judge_lib.text import csv_line
from tests.support import Case, proof, read_csv, run


def read_grades(*given, path="run"):
    """The study and its HumanGrades, as `report PATH --human GIVEN...` reads them."""
    with up_to_date([Path(path)]) as paths:
        return add_grades(load_study(paths), [Path(each) for each in given or ["check"]], paths)


def item_key(folder="check"):
    return {int(row["item"]): row["id"] for row in read_csv(f"{folder}/key.csv")}


def scores_by_item(*given, path="run"):
    """The score that counts for each graded item of the spot check in `check`."""
    study, _ = read_grades(*given, path=path)
    by_id = dict(zip(study.ids, study.human_scores, strict=True))
    return {number: by_id[name] for number, name in item_key().items() if by_id[name] is not None}


def agreements(*given, path="run"):
    """Each two annotators, and the number of proofs on which they are compared."""
    _, provenance = read_grades(*given, path=path)
    return sorted((each.a, each.b, each.both) for each in provenance.agreements)


class Project(Case):
    """The judge passes every proof. `self.items` is what the annotation page was last given."""

    def setUp(self):
        super().setUp()
        self.serve()
        self.page = mock.Mock(wraps=spotcheck.annotation_page)
        self.patch(mock.patch.object(spotcheck, "annotation_page", self.page))

    @property
    def items(self):
        return {item.number: item for item in self.page.call_args.args[1]}

    def judge(self, **sizes):
        self.rows = [
            proof(f"{solver}{n}", solver=solver, problem_id=f"p{n}", problem=f"Problem {n}")
            for solver, size in sizes.items()
            for n in range(size)
        ]
        self.judge_again()

    def judge_again(self, *words):
        self.write("proofs.jsonl", self.rows)
        self.assertEqual(self.call(*words).status, 0)

    def sample(self, n, *words, paths=("run",), out="check"):
        ran = run("spotcheck", *paths, "--n", n, "--out", out, *words)
        self.assertEqual(ran.status, 0, ran.err)
        return ran.out

    def grade(self, path=None, score=lambda name: 7, out="check"):
        """Type a score for each item that the page asks about, and return those proofs' ids.

        The scores go in a new sheet in the spot check's folder, unless `path` is given.
        """
        key = item_key(out)
        check_id = self.page.call_args.args[0]
        asked = [number for number, item in self.items.items() if not item.has_grade]
        rows = [(number, score(key[number]), check_id) for number in asked]
        if rows:
            lines = map(csv_line, [("item", "human_score", "draw"), *rows])
            self.write(path or f"{out}/round{self.page.call_count}.csv", "".join(lines))
        return [key[number] for number in asked]

    def human(self, *given, path="run", more=()):
        words = [word for each in given or ["check"] for word in ("--human", each)]
        return self.report(path, *words, *more)

    def figures(self, key, *given):
        return {name: row[key] for name, row in self.human(*given)["solvers"].items()}

    def provenance(self, *given):
        return read_grades(*given)[1]

    def progress(self, *given):
        [progress] = self.provenance(*given).progress
        return progress
