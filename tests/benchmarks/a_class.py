"""`call --problem` on a class of LaTeX projects: python -m tests.benchmarks.a_class

Each student has a folder of four files, 11 KB in all. Times are CPU seconds, the best of three.
"""

import tempfile
from pathlib import Path

from tests.benchmarks.harness import chat_server, measure

MAIN = r"""\documentclass{article}
\usepackage{amsmath,amsthm}
\input{macros}
\author{Student NUMBER}
\begin{document}
\maketitle
\input{parts/lemma}
\iffalse A first attempt. \fi
\input{parts/body}
\end{document}
"""
MACROS = "".join(rf"\newcommand{{\set{c}}}{{\mathbb{{{c}}}}}" + "\n" for c in "ABCDEFGHNQRZ" * 4)
STEP = r"For $x \in \setR$ we have $\frac{x^2}{2} \ge 0$, as was to be shown. % Check this." + "\n"


def write_class(folder, students):
    (folder / "p.tex").write_text(STEP)
    for number in range(students):
        own = folder / "class" / f"student{number}"
        (own / "parts").mkdir(parents=True)
        (own / "main.tex").write_text(MAIN.replace("NUMBER", str(number)))
        (own / "macros.tex").write_text(MACROS)
        (own / "parts/lemma.tex").write_text(STEP * 30)
        (own / "parts/body.tex").write_text(STEP * 80 + f"So it is {number}.")


def main():
    print(f"{'Students':>8}{'First run':>12}{'Resumed':>10}{'MB':>6}")
    for students in (30, 300, 3000):
        with tempfile.TemporaryDirectory() as folder, chat_server() as url:
            write_class(Path(folder), students)
            files = ("class", "--problem", "p.tex", "--reference", "p.tex")
            call = ("-m", "judge_lib.call", *files, "--model", "m", "--base-url", url, "--out")
            first = [measure(*call, f"run{n}", cwd=folder) for n in range(3)]
            resumed = [measure(*call, f"run{n}", cwd=folder) for n in range(3)]
        first_cpu, resumed_cpu = (min(each.cpu for each in runs) for runs in (first, resumed))
        print(f"{students:8,}{first_cpu:12.2f}{resumed_cpu:10.2f}{first[0].megabytes:6.0f}")


if __name__ == "__main__":
    main()
