"""One call to a model, and downloads. Nothing here retries, counts money or knows a task.

model       a model on a server, its settings, and the request that it is sent
server      what a server says of itself when it is asked
chat        one chat completion
reply       what came back, and what makes it unusable
failures    why a call gave no answer, read from a server's error or a broken connection
quirks      the guesses that remain, where a server cannot be asked
secrets     keeping keys out of what is printed and stored
transport   HTTP under one deadline
completion  the reading of a plain or streamed body
download    the public benchmarks and the paper's prompt
"""
