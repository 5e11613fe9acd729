"""Regenerate the paper's tables and figures: python reproduce.py --all"""

import sys
from pathlib import Path

from judge_lib.reproduce import main

if __name__ == "__main__":
    sys.exit(main(home=Path(__file__).resolve().parent))
