"""The HTTP client: one chat completion at a time, and downloads of the public benchmarks.

Retries, concurrency and the budget belong to `judge_lib.run`. Start reading at `chat.py`, whose
`ChatClient.complete` turns a prompt into a `Reply`.

model       a model's settings, and the request body for each kind of server
discovery   asking a server for its engine, context size and prices
chat        one chat completion
completion  reading a response body, plain or streamed (server-sent events)
reply       the parsed reply: text, token counts, cost and finish reason
failures    classifying a server's error or a broken connection
quirks      heuristics for what servers do not report, such as a truncated prompt
secrets     redacting API keys
transport   urllib with an overall deadline
download    fetching and caching the benchmarks and the paper's prompt
"""
