"""Against a real llama.cpp server, a real browser and real TLS. `.ci/run` provides them.

The tiny model proves the protocol and nothing else: its scores mean nothing.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
import unittest
from pathlib import Path

from tests.support import Case, Server, completion, proof, read_csv, read_lines, run, scored, spawn

LLM, BROWSER = os.environ.get("JUDGE_LIB_LLM"), os.environ.get("JUDGE_LIB_BROWSER")
POINTS = '"<points>" [0167] " out of 7</points>"'


@unittest.skipUnless(LLM, "JUDGE_LIB_LLM is not set")
class LlamaCpp(Case):
    def setUp(self):
        super().setUp()
        os.environ["JUDGE_API_KEY"] = "test-key"

    def ask(self, command, *words, grammar=None, out="run"):
        extra = ("--extra-body", json.dumps({"grammar": f"root ::= {grammar}"})) if grammar else ()
        server = ("--model", "smol", "--base-url", LLM, "--workers", 2, "--max-tokens", 80)
        return run(command, *server, *extra, *words, "--out", out)

    def test_call(self):
        ran = self.ask("call", "--input", "starter", "--limit", 3, grammar=POINTS)
        self.assertEqual(ran.status, 0, ran.err)
        for row in self.calls():
            self.assertIn(row["score"], list("0167"))
            self.assertEqual((row["finish_reason"], row["cost_usd"]), ("stop", ""))
            self.assertGreater(int(row["prompt_tokens"]), 300)
        self.assertEqual(self.report("run")["systems"]["smol"]["n"], 3)

    def test_a_reply_with_no_tag_a_wrong_key_and_a_prompt_past_the_context(self):
        words = ("call", "--input", self.proofs("a"))
        self.assertIn("no <points> tag", self.ask(*words, grammar='"7/7"', out="untagged").err)
        self.proofs("a", candidate="x = 1, y = 2; " * 2000)
        self.assertIn("larger context", self.ask(*words).err)
        os.environ["JUDGE_API_KEY"] = "a-wrong-key"
        self.assertIn("Check the key", self.ask(*words).err)

    def test_solve_and_rubric(self):
        scheme = [{"title": "All", "points": 7, "desc": "A whole proof."}]
        problem = {"id": 1, "problem": "Prove that 2 is even.", "reference": "2 = 2 * 1."}
        problems = ("--problems", self.write("p.jsonl", [problem | {"scheme": scheme}]))
        ran = self.ask(
            "solve", *problems, "--samples", 2, grammar='"Since " [a-z ]{20}', out="solved"
        )
        self.assertEqual((ran.status, len(read_lines("solved/proofs.jsonl"))), (0, 2), ran.err)
        reply = json.dumps('{"details": [{"title": "All", "points": N, "desc": "x"}]}')
        grammar = reply.replace("N", '" [1-7] "')
        ran = self.ask("rubric", *problems, "--input", "solved/proofs.jsonl", grammar=grammar)
        self.assertEqual(ran.status, 0, ran.err)
        self.assertTrue(1 <= float(read_csv("run/totals.csv")[0]["proof_points"]) <= 7)

    def test_critique(self):
        # One grammar serves both roles, so each reply has both tags. A rating that repeats the
        # critique's counts as planted, so the rater is sure to answer but not to be believed.
        grammar = f'{POINTS} "<rating>" [1-4] "</rating>"'
        self.ask("critique", "--rater", "smol", "--limit", 2, "--samples", 3, grammar=grammar)
        votes = [vote for result in read_lines("run/results.jsonl") for vote in result["votes"]]
        self.assertEqual([vote["score"] in (0, 1, 6, 7) for vote in votes], [True] * 6)
        self.assertEqual(["<rating>" in vote["rating"]["reasons"] for vote in votes], [True] * 6)


@unittest.skipUnless(BROWSER, "JUDGE_LIB_BROWSER is not set")
class Browser(Case):
    def test_the_page_fits_wide_and_narrow_and_proofs_stay_text(self):
        attack = "</pre><script>document.title='ran'</script><img src=x>" + "x" * 500
        self.write(
            "proofs.jsonl", [proof(str(n), candidate=attack, human_score=n) for n in range(8)]
        )
        self.serve(lambda request: completion(f"<points>7</points> {attack}", cost=0.01))
        self.call("--model", "a", "b")
        run("report", "run", "--html", "page.html")
        # The page forbids scripts, so a frame around it does the measuring.
        self.write("frame.html", """
            <iframe src="page.html" width="1200"></iframe>
            <iframe src="page.html" width="360"></iframe>
            <script>onload = () => document.title = JSON.stringify([frames[0], frames[1]].map(f => {
              const page = f.document, first = page.querySelector("details.case");
              const closed = first.offsetHeight;
              first.querySelector("summary").click();
              return [page.title, page.documentElement.scrollWidth <= f.innerWidth,
                first.offsetHeight > closed, page.querySelectorAll("script, img").length,
                page.querySelector("svg circle").getBoundingClientRect().width > 0,
                first.querySelectorAll("pre")[2].textContent.length];
            }))</script>""")  # fmt: skip
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
        flags += " --disable-background-networking --disable-component-update"
        flags += " --allow-file-access-from-files --user-data-dir=profile"
        flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
        command = [BROWSER, *flags.split(), Path("frame.html").resolve().as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        measured = json.loads(re.search("<title>(.*?)</title>", dom)[1])
        self.assertEqual(measured, [["Judge report", True, True, 0, True, len(attack)]] * 2)


@unittest.skipUnless(shutil.which("openssl"), "needs openssl to make a certificate")
class Tls(Case):
    def test_certificates_are_verified(self):
        make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
        subprocess.run(
            [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
            check=True,
            capture_output=True,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("cert.pem", "key.pem")
        self.server = Server(lambda request: scored(7), context)
        self.addCleanup(self.server.close)
        self.proofs("a")
        self.assertIn("no trusted certificate", self.call().err)
        trusting = spawn(*self.call_words(), env={"SSL_CERT_FILE": "cert.pem"})
        trusting.communicate(timeout=20)
        self.assertEqual((trusting.returncode, self.server.names()), (0, ["a"]))
