"""The baseline of `benchmarks.server`: bare Flask views with a durable SQLite update, on the same server."""

import sqlite3
import sys
import threading
from pathlib import Path

from flask import Flask, Response, request

from listening_app.web.hosting import create_server_socket, run_server

app = Flask(__name__)
lock = threading.Lock()


@app.put("/api/listeners/<int:listener>/trials/<int:position>")
def put_answer(listener, position):
    with lock:
        db.execute(
            "UPDATE trials SET response = ? WHERE id = ?",
            (request.json["response"], 70 * listener + position),
        )
    return {"stored": True}


@app.get("/api/listeners/<int:listener>/trials/<int:position>/audio")
def get_audio(listener, position):
    return Response(Path(sys.argv[2], f"{position:04}.wav").read_bytes(), mimetype="audio/wav")


if __name__ == "__main__":
    db = sqlite3.connect(sys.argv[1], isolation_level=None, check_same_thread=False)
    db.executescript("""
        PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
        CREATE TABLE trials (id INTEGER PRIMARY KEY, response TEXT);
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 70000)
        INSERT INTO trials SELECT n, NULL FROM numbers;
    """)
    server_socket = create_server_socket("127.0.0.1", 0)
    print(server_socket.getsockname()[1], flush=True)
    run_server(app, server_socket, "http://localhost/", on_stop=lambda: None)
