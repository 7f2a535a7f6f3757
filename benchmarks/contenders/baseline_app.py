"""The least that stores an event durably: parse it, and insert it in a table with four indexes."""

import json
import sqlite3
import threading
import time
from functools import cache

from flask import Flask, request

app = Flask(__name__)
lock = threading.Lock()


@cache
def database():
    conn = sqlite3.connect("baseline.sqlite3", check_same_thread=False)
    conn.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA cache_size = -64000;
        CREATE TABLE events (id INTEGER PRIMARY KEY, flow, step, key, code, run, at, body);
        CREATE INDEX by_key ON events (flow, step, key);
        CREATE INDEX by_code ON events (code);
        CREATE INDEX by_run ON events (run);
        CREATE INDEX by_time ON events (at);
    """)
    return conn


@app.post("/events")
def store():
    lines = request.get_data().splitlines()
    rows = [
        (event["flow"], event["step"], event["record"]["id"], event["code"], event["runId"], time.time(), line)
        for line, event in zip(lines, map(json.loads, lines), strict=True)
    ]
    with lock, database() as conn:
        conn.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
    return {"accepted": len(rows)}


@app.get("/keys")
def count_keys():
    with lock:
        return {"keys": database().execute("SELECT count(DISTINCT key) FROM events").fetchone()[0]}
