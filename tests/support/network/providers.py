"""What each provider would answer, as far as its SDKs need."""


def reply_to(request, folder):
    """Return the status, the headers, and a body of bytes or of JSON."""
    if request["path"].startswith("/v1/images/"):
        return 200, {}, {"created": 1, "data": [{"b64_json": "aW1hZ2U="}]}
    if request["path"] == "/v1/open/estimate" and "brand-new" in request["body"]:
        return 200, {}, {"data": {"usd": "1.25"}}
    return 200, {}, {"stand_in": "answered"}
