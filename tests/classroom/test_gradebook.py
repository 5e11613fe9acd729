"""Overrides in gradebook.csv, as teachers and their spreadsheets really save it."""

import codecs
import csv
import os
import random
import shutil
import threading
import unittest
from pathlib import Path
from unittest import mock

from tests.classroom.support import GRADEBOOK, ProblemSetCase, judge
from tests.support import all_text_in, scored, spawn

JUDGED = {"ann": "7 6 13", "bo": "1 0 1"}


class Graded(ProblemSetCase):
    def setUp(self):
        super().setUp()
        self.grade()


class Overrides(Graded):
    def test_one_shows_in_the_total_and_the_feedback_and_the_votes_are_kept(self):
        votes = self.calls()
        self.edit("bo", "1", "6")
        self.assertIn("override for bo on problem 1 is now 6", self.grade().err)
        ran = self.grade()
        self.assertRegex(ran.out, r"bo +6\* +0 +6\n")
        self.assertNotIn("override", ran.err)
        self.assertEqual(self.scores(), JUDGED | {"bo": "6 0 6"})
        self.assertEqual(self.rows()["bo"]["note"], "problem 1: override (judges: 1)")
        self.assertRegex(self.feedback("bo"), r"(?s)Total: 6.*1\n\n\*\*Pass.\*\* Score: 6 out of 7")
        self.assertEqual((self.calls(), len(self.server.requests)), (votes, 4))

    def test_blanking_removes_it_and_it_can_be_set_again(self):
        for text, expected in (("6", "6 0 6"), ("", "1 0 1")) * 2:
            self.edit("bo", "1", text)
            self.grade()
            self.assertEqual(self.scores()["bo"], expected)

    def test_it_lasts_until_the_submission_changes(self):
        self.edit("bo", "1", "6")
        self.write("set/1.md", "Prove A. With a typo fixed.")
        self.grade("--model", "other")
        GRADEBOOK.unlink()
        self.grade()
        self.assertEqual(self.scores()["bo"], "6 0 6")
        self.write("class/bo/hw.tex", "A=0")
        self.assertIn("override of 6 for bo on problem 1 no longer applies", self.grade().err)
        self.assertEqual(self.scores()["bo"], "0 0 0")

    def test_an_edit_for_work_that_has_just_changed_is_reported_and_not_applied(self):
        self.edit("bo", "1", "6")
        self.write("class/bo/hw.tex", "A=0")
        self.assertIn("no longer applies", self.grade().err)
        self.assertEqual(self.scores()["bo"], "0 0 0")

    def test_with_one_problem_it_outlasts_a_typo_but_not_another_problem(self):
        shutil.rmtree("run")
        self.grade("--problem", "set/1.md")
        self.edit("bo", list(self.rows()["bo"])[1], "6")
        self.write("set/1.md", "Prove A. With a typo fixed.")
        self.assertRegex(self.grade("--problem", "set/1.md").out, r"hw.tex +fail.*override: 6")
        self.assertEqual(self.scores()["bo"], "6 6")
        self.assertNotIn("Fail", self.feedback("bo-hw"))
        self.grade("--problem", "set/2.md")
        self.assertEqual(self.scores()["bo"], "0 0")

    def test_an_unchanged_run_leaves_every_file_as_it_was(self):
        before = all_text_in("run")
        self.grade()
        self.assertEqual(all_text_in("run"), before)

    def test_an_edit_to_the_decisions_is_kept_and_points_to_the_gradebook(self):
        edited = Path("run/decisions.csv").read_text().replace("fail", "pass")
        self.write("run/decisions.csv", edited)
        self.assertIn("edit gradebook.csv", self.grade().err)
        self.assertEqual(Path("run/decisions.csv.bak").read_text(), edited)
        self.assertNotIn("decisions.csv", self.grade().err)

    def test_a_grade_typed_into_the_instances_points_to_the_gradebook(self):
        self.write("run/instances.csv", "grading_id,human_score\nbo/1,6\n")
        self.assertIn("edit gradebook.csv", self.grade().err)
        self.assertEqual(self.scores(), JUDGED)
        self.edit("bo", "1", "6")
        self.assertNotIn("instances.csv", self.grade().err)


class Spreadsheets(Graded):
    def test_the_format_in_which_it_is_saved_makes_no_override(self):
        rows = self.rows()
        for row in rows.values():
            row |= {column: f" {row[column]},00" for column in ("1", "2", "total")}
        rows["bo"]["2"] = "3,5"
        backwards = [dict(reversed(row.items())) for row in reversed(rows.values())]
        self.save(backwards, "utf-8-sig", delimiter=";", quoting=csv.QUOTE_ALL)
        self.assertIn("1 override;", self.grade().out)
        self.assertEqual(self.scores(), JUDGED | {"bo": "1 3.5 4.5"})

    def test_names_and_headings_may_be_reformatted(self):
        reformatted = {"007": "7", "123456789012": "1.23457E+11", "3-4": "04-Mar", "Zo\xeb": "Zo?"}
        for name in reformatted:
            self.write(f"class/{name}.md", "A=1")
        Path("set/1.md").rename("set/01.md")
        self.grade()
        rows = self.rows()
        for name, shown in reformatted.items():
            del rows[name]["01"]
            rows[name] |= {"student": shown, "1": "5"}
        self.save(rows[name] for name in reformatted)
        self.assertEqual(self.grade().status, 0)
        self.assertEqual(self.scores(), JUDGED | dict.fromkeys(reformatted, "5 0 5"))

    def test_a_version_never_looks_like_a_number_and_a_name_is_never_a_formula(self):
        self.write("class/=1+1.md", "A=1")
        self.grade()
        self.edit("'=1+1", "1", "5")
        self.grade()
        self.assertEqual(self.scores()["'=1+1"], "5 0 5")
        for row in self.rows().values():
            self.assertRegex(row["version"], "^v")

    def test_notes_and_added_columns_are_kept(self):
        self.edit("bo", "1", "6")
        self.grade()
        self.edit("bo", "note", self.rows()["bo"]["note"] + " Seen in person")
        self.edit("ann", "late", "-1")
        self.write("class/ann.md", "A=7 B=7")
        self.grade()
        self.edit("bo", "1", "")
        self.grade()
        rows = self.rows()
        self.assertEqual((rows["bo"]["note"], rows["ann"]["late"]), ("Seen in person", "-1"))
        self.save({name: row[name] for name in row if name != "late"} for row in rows.values())
        self.grade()
        self.assertNotIn("late", self.rows()["ann"])

    def test_a_note_that_goes_with_its_students_row_is_reported(self):
        self.edit("bo", "note", "Extension agreed")
        self.grade()
        Path("class/bo").rename("class/bob")
        self.assertRegex(self.grade().err, 'bo is no longer in the class.*"Extension agreed"')
        self.assertNotIn("Extension", self.grade().err)

    def test_accents_are_marked_as_utf_8_for_excel(self):
        self.write("class/Zo\xeb.md", "A=1")
        self.grade()
        self.assertTrue(GRADEBOOK.read_bytes().startswith(codecs.BOM_UTF8 + b"student,"))
        self.assertNotIn(".bak", self.grade().err)

    def test_the_saved_file_is_kept_as_a_backup(self):
        saved = "Week 1\n" + GRADEBOOK.read_text()
        self.write(GRADEBOOK, saved)
        self.assertIn("gradebook.csv.bak", self.grade().err)
        self.write("class/cy.md", "A=1")
        self.grade()
        self.assertEqual(Path("run/gradebook.csv.bak").read_text(), saved)

    def test_a_recomputed_total_is_no_error(self):
        self.edit("bo", "1", "6")
        self.edit("bo", "total", "6")
        self.assertEqual((self.grade().status, self.scores()["bo"]), (0, "6 0 6"))

    def test_a_file_that_cannot_be_matched_is_an_error_that_overwrites_nothing(self):
        self.grade(out="other")
        text = GRADEBOOK.read_text()
        header, ann, bo = text.splitlines(keepends=True)
        self.write("class/cy.md", "A=1")
        calls = len(self.server.requests)
        for saved, cause in (
            (Path("other/gradebook.csv").read_text(), "did not write that row"),
            (text + "zed,7,7,14,,\n", "To add a student"),
            (text + bo, "also on row 3"),
            (header + ann.replace("ann", "bo") + bo.replace("bo", "ann"), "written for ann"),
            (text.replace(",version", ",v"), "version"),
            (text.replace("student,1", "student,one"), "problem '1' is missing"),
            (text.replace("ann,7", "ann,8"), "outside 0 to 7"),
            (text.replace("ann,7", "ann,pass"), "not a number"),
            (text.replace("ann,7", "ann,NA"), "type a number"),
            (text.replace(",13,", ",14,"), "total is computed"),
            ("", "empty"),
        ):
            self.write(GRADEBOOK, saved)
            before = all_text_in("run")
            self.assertRejected(self.grade("--no-reference"), "gradebook.csv", cause)
            self.assertEqual((all_text_in("run"), len(self.server.requests)), (before, calls))


class OldCopies(Graded):
    def test_old_scores_do_not_become_overrides(self):
        old = self.rows()
        self.write("class/bo/hw.tex", "A=7 B=7")
        self.grade()
        self.edit("ann", "2", "5", old)
        self.grade()
        self.assertEqual(self.scores(), {"ann": "7 5 12", "bo": "7 7 14"})

    def test_an_earlier_judges_scores_do_not_become_overrides(self):
        old = self.rows()
        self.serve(lambda request: scored(6))
        self.grade("--model", "other")
        self.save(old.values())
        self.assertNotIn("override", self.grade("--model", "other").err)
        self.assertEqual(self.scores(), {"ann": "6 6 12", "bo": "6 6 12"})

    def test_a_later_override_stands_and_the_teacher_is_told(self):
        untouched = self.rows()
        self.edit("bo", "1", "5")
        first_edit = self.rows()
        self.grade()
        self.edit("bo", "1", "6")
        self.grade()
        for old in (untouched, first_edit):
            self.save(old.values())
            self.assertIn("an old copy", self.grade().err)
            self.assertEqual(self.scores()["bo"], "6 0 6")

    def test_a_sheet_that_stays_open_can_be_edited_again(self):
        self.edit("bo", "1", "")  # This changes nothing, and must not use up the blank below.
        self.grade()
        open_sheet = self.rows()
        for text, expected in (("5", "5 0 5"), ("6", "6 0 6"), ("", "1 0 1")):
            self.edit("bo", "1", text, open_sheet)
            self.assertNotIn("old copy", self.grade().err)
            self.assertEqual(self.scores()["bo"], expected)

    def test_random_edits_resubmissions_and_old_copies_give_the_right_scores(self):
        for seed in range(3):
            chance = random.Random(seed)
            shutil.rmtree("run")
            judged, overrides, copies = {}, {}, []
            for step in range(25):
                student = chance.choice(("ann", "cy"))
                action = chance.choice(("hand in", "edit", "edit", "blank", "old copy", "delete"))
                if action == "hand in" or student not in judged:
                    judged[student] = chance.choice("0167")
                    overrides.pop(student, None)
                    self.write(f"class/{student}.md", f"A={judged[student]} ({seed}.{step})")
                elif action == "edit":
                    overrides[student] = f"2.{step + 1}1"
                    self.edit(student, "1", overrides[student])
                elif action == "blank":
                    overrides.pop(student, None)
                    self.edit(student, "1", "")
                elif action == "old copy":
                    self.save(chance.choice(copies).values())
                else:
                    GRADEBOOK.unlink()
                copies += [self.rows()] if GRADEBOOK.exists() else []
                self.assertEqual(self.grade().status, 0)
                copies.append(self.rows())
                shown = {name: self.rows()[name]["1"] for name in judged}
                self.assertEqual(shown, judged | overrides, (seed, step))


class Interruptions(Graded):
    def test_an_edit_saved_while_the_judges_work_is_kept(self):
        def edit_then_judge(request):
            if "Prove A" in request.prompt:
                self.edit("bo", "1", "6")
            return judge(request)

        self.write("class/cy.md", "A=7")
        self.server.script = edit_then_judge
        self.grade()
        self.assertEqual(self.scores(), {"ann": "7 6 13", "bo": "6 0 6", "cy": "7 0 7"})

    @unittest.skipIf(os.name == "nt", "Windows has no SIGTERM")
    def test_a_run_that_is_terminated_or_killed_loses_no_edit(self):
        for signal_name, score in (("terminate", "5"), ("kill", "6")):
            asked, released = threading.Event(), threading.Event()
            self.addCleanup(released.set)

            def hang(request, asked=asked, released=released):
                asked.set()
                released.wait(60)
                return judge(request)

            self.server.script = hang
            self.write(f"class/{signal_name}.md", "A=7")
            self.edit("bo", "1", score)
            process = spawn(*self.arguments())
            self.assertTrue(asked.wait(60))
            getattr(process, signal_name)()
            process.communicate()
            released.set()
            self.assertEqual(self.grade().status, 0)
            scores = self.scores()
            self.assertEqual((scores["bo"], scores[signal_name]), (f"{score} 0 {score}", "7 0 7"))

    def test_a_failed_write_loses_no_edit(self):
        self.edit("bo", "1", "6")
        self.write("class/cy.md", "A=7")
        with mock.patch.object(Path, "replace", side_effect=PermissionError(13, "In use")):
            self.assertIn("close it", self.grade().err)
        self.edit("bo", "2", "3")
        self.grade()
        self.assertEqual(self.scores(), {"ann": "7 6 13", "bo": "6 3 9", "cy": "7 0 7"})
        self.assertEqual(len(self.server.requests), 6)

    def test_report_and_a_dry_run_leave_an_unread_edit_alone(self):
        self.edit("bo", "1", "6")
        Path("run/run.json").unlink()  # So `report` rebuilds the files from the journal.
        before = all_text_in("run")
        self.assertEqual(self.report("run")["systems"]["m"]["pass_rate"], 0.5)
        self.assertNotIn("broken", self.grade("--dry-run").out)
        self.assertEqual(all_text_in("run"), before)

    def test_the_journal_alone_restores_the_overrides(self):
        self.edit("bo", "1", "6")
        self.grade()
        Path("run").rename("old")
        self.write("run/calls.jsonl", Path("old/calls.jsonl").read_bytes())
        self.grade("--limit", 1)
        self.assertEqual((self.scores()["bo"], len(self.server.requests)), ("6 0 6", 4))
