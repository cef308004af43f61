"""A login service over HTTP. It prints each one-time code, where yours would send a message."""

import argparse
import json
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis
from accounts import Accounts, Refusal, Token
from xhash import XHash

LARGEST_BODY = 4096


class Handler(BaseHTTPRequestHandler):
    accounts: Accounts
    timeout = 10

    def route(self) -> Mapping[str, object]:
        match self.command, self.path:
            case "POST", "/code":
                [user] = self.read_strings("user")
                sys.stdout.write(f"Code for {user}: {self.accounts.new_code(user)}\n")
                sys.stdout.flush()
                return {}
            case "POST", "/login":
                return self.accounts.log_in(*self.read_strings("user", "code"))
            case "POST", "/refresh":
                return self.accounts.refresh(Token.parse(*self.read_strings("refresh")))
            case "GET", "/me":
                return {"user": self.caller().user}
            case "POST", "/logout":
                self.accounts.log_out(self.caller())
                return {}
            case "POST", "/logout-others":
                return {"ended": self.accounts.log_out_elsewhere(self.caller())}
        raise Refusal(HTTPStatus.NOT_FOUND, "no such route")

    def caller(self) -> Token:
        token = Token.parse(self.headers.get("Authorization", "").removeprefix("Bearer "))
        self.accounts.authenticate(token)
        return token

    def read_strings(self, *names: str) -> list[str]:
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 <= length <= LARGEST_BODY:
                raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the body is too large")
            body = json.loads(self.rfile.read(length))
            if all(body[name].isascii() for name in names):
                return [body[name] for name in names]
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            pass
        reason = f"expected a JSON object with the ASCII strings: {', '.join(names)}"
        raise Refusal(HTTPStatus.BAD_REQUEST, reason)

    def do_POST(self) -> None:
        try:
            self.reply(HTTPStatus.OK, self.route())
        except Refusal as refusal:
            self.reply(refusal.status, {"error": refusal.reason}, refusal.retry_after)
        except redis.RedisError as error:
            self.log_error("%r", error)
            self.reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": "the database is unavailable"})

    do_GET = do_POST

    def reply(
        self, status: HTTPStatus, body: Mapping[str, object], retry_after: int | None = None
    ) -> None:
        data = json.dumps(body).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Cache-Control", "no-store")
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("redis_url", help="a server with xhash, such as redis://127.0.0.1:6380")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    arguments = parser.parse_args()
    client = redis.Redis.from_url(arguments.redis_url, decode_responses=True)
    Handler.accounts = Accounts(XHash(client))
    with ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler) as server:
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
