"""Timing of whole processes, and a light chat server in a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
ENGINE = {"data": [{"id": name, "owned_by": "vllm"} for name in "xy"]}


class Usage(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(*words, cwd=ROOT, python=None):
    """Run Python with these arguments. A child's peak memory starts at its parent's."""
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy is compiled once
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        command = [python or sys.executable, *map(str, words)]
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read().decode()}")
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    return Usage(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / unit)


def write_lines(path, records):
    with open(path, "w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


@contextmanager
def chat_server(delay=0.0, reply_size=1500, chunks=1, framed=True):
    """A server that streams each reply as `chunks` events, with chunked encoding if `framed`."""
    command = [sys.executable, __file__, json.dumps([delay, reply_size, chunks, framed])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}/v1"
        finally:
            process.kill()


def _stream(text, chunks, framed):
    """A response that thinks for most of its chunks, as the judges do, and then gives its text."""
    thinking = chunks * 9 // 10
    deltas = [{"reasoning": " step"}] * thinking + [{"content": " holds"}] * (chunks - thinking)
    deltas[thinking] = {"content": text}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices[-1]["finish_reason"] = "stop"
    bodies = [head | {"choices": [choice]} for choice in choices]
    bodies[-1]["usage"] = {"prompt_tokens": 4500, "completion_tokens": chunks}
    events = [f"data: {data}\n\n".encode() for data in (*map(json.dumps, bodies), "[DONE]")]
    start = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n"
    if framed:
        events = [b"%x\r\n%b\r\n" % (len(event), event) for event in (*events, b"")]
        start += b"Transfer-Encoding: chunked\r\n"
    return b"".join([start, b"\r\n", *events])


async def _serve(delay, reply_size, chunks, framed):
    def response(text):
        return _stream(text + " The step holds." * (reply_size // 16), chunks, framed)

    answers = {
        b'"model": "rubric"': response('{"details": [{"points": 3}, {"points": 1}]}'),
        b'"model": "rater"': response("<rating>3</rating>"),
        b"": response("<points>7 out of 7</points>"),
    }

    async def handle(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if head.startswith(b"get"):  # It identifies itself as vLLM, so its calls are free.
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(ENGINE).encode())
            writer.close()
            return
        body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        await asyncio.sleep(delay)
        writer.write(next(answer for mark, answer in answers.items() if mark in body))
        await writer.drain()
        writer.close()

    server = await asyncio.start_server(handle, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(*json.loads(sys.argv[1])))
