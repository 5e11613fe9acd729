"""The doctests, the direction of imports, and the list of commands."""

import ast
import doctest
import graphlib
import importlib
import subprocess
import sys
import unittest
from collections import Counter

from judge_lib.__main__ import COMMANDS
from tests.support import ROOT, run


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): path for path in sorted((ROOT / "judge_lib").rglob("*.py"))}

# What each layer may import, besides BASE and itself. The commands, at the top, import anything.
BASE = {"errors", "files", "text", "presets", "__version__"}
FORMATS = {"data", "scores"}
CORE = {
    **{name: set() for name in (*BASE, "stats", "render", "client")},
    **dict.fromkeys(FORMATS, FORMATS),
    "parse": {"client", "stats", *FORMATS},
    "run": {"client", *FORMATS},
    "tasks": {"run", "client", "parse", "stats", *FORMATS},
    "grader": {"tasks", "run", "client", *FORMATS},
    "cli": {"tasks", "run", "client", "render", "stats", *FORMATS},
    "paper": {"stats", "render", *FORMATS},
}
EXTENSIONS = {
    "classroom": {"cli", "tasks", "run", "client", "parse", "render", "stats", *FORMATS},
    "annotation": {"stats", "render", *FORMATS},
    "reports": {"annotation", "stats", "render", *FORMATS},
    "paper.audit": {"paper", "reports", "stats", "render", *FORMATS},
}
MAY_IMPORT = CORE | EXTENSIONS


def load_tests(loader, tests, pattern):
    for name in SOURCES:
        tests.addTests(doctest.DocTestSuite(importlib.import_module(name)))
    return tests


def nodes_of(module, kind):
    tree = ast.parse(SOURCES[module].read_text(encoding="utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def imports_of(module):
    """The full name of all that a module imports, inside functions too."""
    for node in nodes_of(module, ast.Import):
        yield from (alias.name for alias in node.names)
    for node in nodes_of(module, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(name):
    name = name.removeprefix("judge_lib.")
    return "paper.audit" if name.startswith("paper.audit") else name.split(".")[0]


def modules_loaded_by(*words):
    script = (
        "import sys; from judge_lib.__main__ import main; status = main(sys.argv[1:]);"
        "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    )
    command = [sys.executable, "-c", script, *words]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return [name for name in ran.stderr.split() if name in SOURCES]


class Project(unittest.TestCase):
    def test_imports_go_one_way_and_need_only_the_standard_library(self):
        for module in SOURCES:
            layer = layer_of(module)
            for name in imports_of(module):
                if not name.startswith("judge_lib"):
                    self.assertIn(name.split(".")[0], sys.stdlib_module_names, module)
                elif layer in MAY_IMPORT:
                    self.assertIn(layer_of(name), MAY_IMPORT[layer] | BASE | {layer}, module)

    def test_no_modules_and_no_parts_of_reports_import_each_other(self):
        modules, report_parts = graphlib.TopologicalSorter(), graphlib.TopologicalSorter()
        for module in SOURCES.keys() - {"judge_lib"}:  # which names its exports only for mypy
            for name in imports_of(module):
                target = name if name in SOURCES else name.rpartition(".")[0]
                modules.add(module, target)
                parts = [each.split(".")[:3] for each in (module, target)]
                if layer_of(module) == "reports" and parts[0] != parts[1]:
                    report_parts.add(*map(".".join, parts))
        modules.prepare()  # Each raises CycleError.
        report_parts.prepare()

    def test_the_core_commands_load_no_extension(self):
        table_1 = modules_loaded_by("reproduce", "--table", "1")
        self.assertLessEqual(len(table_1), 28)
        call = modules_loaded_by("call", "--input", "starter", "--dry-run")
        self.assertEqual([name for name in table_1 + call if layer_of(name) in EXTENSIONS], [])

    def test_each_public_type_name_has_one_meaning(self):
        names = [node.name for module in SOURCES for node in nodes_of(module, ast.ClassDef)]
        counts = Counter(name for name in names if not name.startswith("_"))
        self.assertEqual([name for name, count in counts.items() if count > 1], [])

    def test_the_commands_are_listed(self):
        self.assertLessEqual(set(COMMANDS), set(run().out.split()))
        self.assertEqual(run("grade").status, 2)
