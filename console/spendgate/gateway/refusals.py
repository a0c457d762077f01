"""The gateway's own replies, in a form that every SDK shows and none retries."""

import json
import re
from http import HTTPStatus

import h11

_LONGEST_REASON = 400  # characters of a status line, which is all that a raw client prints


class Refusal(Exception):
    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.PAYMENT_REQUIRED) -> None:
        super().__init__(message)
        self.message = message
        self.status = status

    def body(self) -> bytes:
        """Each SDK looks for the words under one of three names."""
        error = {"message": self.message, "type": "spendgate", "code": "spendgate_refused"}
        return json.dumps(
            {"error": error, "detail": self.message, "message": self.message}
        ).encode()

    def head(self) -> h11.Response:
        headers = [
            ("Content-Type", "application/json"),
            ("Content-Length", str(len(self.body()))),
            ("X-Should-Retry", "false"),
        ]
        if self.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            headers.append(("Proxy-Authenticate", 'Basic realm="spendgate"'))
        reason = re.sub(r"[^ -~]", "?", self.message[:_LONGEST_REASON])
        return h11.Response(status_code=self.status, headers=headers, reason=reason)


def malformed(why: str) -> Refusal:
    message = f"spendgate cannot read this request: {why}. Nothing was spent."
    return Refusal(message, HTTPStatus.BAD_REQUEST)


def too_large(limit: str) -> Refusal:
    message = f"spendgate refused this request: it is over the limit of {limit}. Nothing was spent."
    return Refusal(message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def not_ours() -> Refusal:
    message = "This is spendgate's gateway, which serves only its owner's agents."
    return Refusal(message, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)


def unreachable(why: str) -> Refusal:
    return Refusal(f"spendgate's gateway could not pass this on. {why}", HTTPStatus.BAD_GATEWAY)


def not_sent(why: str) -> Refusal:
    return Refusal(
        f"spendgate approved this request, but could not send it. {why} Nothing was spent."
    )


def reply_lost(host: str) -> Refusal:
    return Refusal(
        f"spendgate sent this request, but {host} did not finish its reply. It may have been "
        "charged. Do not send it again; tell the user."
    )
