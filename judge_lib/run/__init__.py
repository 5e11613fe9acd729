"""Makes the model calls of a run: concurrently, within a budget, and resumably.

Start with `runner`, the event loop. It starts a call when `congestion` has room for it, the model's
circuit breaker in `health` is closed, and `budget` can pay. It stores the result in the `ledger`,
and `retries` decides what follows a failure. This package knows nothing about the calls' task.

After a 429, for example, `Runner._on_failure` does two things. It has `congestion` pause that model
for the server's Retry-After, and lower its concurrency to the calls that are still in flight; other
models carry on. It then puts the request back at the front of the model's queue, and `retries`
allows 12 attempts. Each answer raises the concurrency again. A 429 for a daily cap or for no
credit, or one that asks for a wait of over 10 minutes, is a fatal error instead.

What is asked:

    prompts      prompt templates, and escaping the texts that fill them
    question     a panel member, and its question about one item
    jobs         the submitted items, and each model's queue of pending requests

When it is asked:

    runner       the event loop
    congestion   the concurrency limit (AIMD), and pauses after a rate limit
    retries      how often a failed request is sent again
    health       health checks, and each model's circuit breaker
    attribution  whether a failure is the proof's own, and so earns a reward of 0
    servers      discovery, and checking that a server holds the right model
    clock        time and threads, which the simulation replaces

What it costs, and where it is stored:

    prices       the expected and the worst-case cost of a call
    budget       reservations against the spending limit
    attempt      the result of one call, and its journal record
    ledger       all answers and spending, so that no answer is paid for twice
    folder       loading and resuming a run folder
"""
