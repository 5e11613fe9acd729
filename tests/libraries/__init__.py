"""Against other people's real libraries. Nothing is downloaded, and no service is called.

    pip install torch trl aiohttp openai inspect-ai
    export JUDGE_LIB_TRL=1 JUDGE_LIB_OPENAI_SDK=1 JUDGE_LIB_INSPECT=1
    python -m unittest discover -s tests/libraries -t .

The policies are tiny or scripted and the judges are scripted, so no score here means anything.
"""
