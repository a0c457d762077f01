"""The queue's keys, declared once. The line of keys and the help follow from them."""

from textual.binding import Binding

ALL_THE_WAY = 10**9  # more lines than any list has


def _key(
    key: str,
    action: str,
    label: str,
    tooltip: str,
    shown_as: str | None = None,
    show: bool = True,
) -> Binding:
    return Binding(key, action, label, show=show, key_display=shown_as, tooltip=tooltip)


# Every screen has these two.
HELP = _key("question_mark", "app.help", "help", "The keys of the screen", shown_as="?")
QUIT = _key("q", "app.quit", "quit", "Quit; so does Ctrl+C")

CLASS_TOOL = _key(
    "t", "class_tool", "classify", "Classify an unknown tool as free or paid", show=False
)
LOWER_CAP = _key("c", "lower_cap", "cap", "Lower its cap; the quote or the last bill is offered")
RAISE_LIMIT = _key(
    "L", "raise_limit", "raise limit", "Raise the limit that a call is over", show=False
)
BUDGET = _key(
    "b", "budget", "budget", "Set the budget of its project, or of the last call's", show=False
)
GRANT_PROJECT = _key(
    "u", "grant_project", "grant", "Let that project spend $X unasked until a time", show=False
)
AWAY = _key(
    "z", "away", "away", "Go away, so that calls wait up to a day, or come back", show=False
)
MEANWHILE = _key(
    "w",
    "meanwhile",
    "meanwhile",
    "What was denied or granted while you were not looking",
    show=False,
)
ALLOW_MORE = _key(
    "m", "allow_more", "allow more", "Allow N more of its requests, up to $X", show=False
)
REFUSE_REST = _key(
    "R",
    "refuse_rest",
    "refuse rest",
    "Refuse its waiting and later requests; with none on screen, pick a running loop",
    show=False,
)
PAUSE = _key("p", "pause", "pause", "Deny all waiting and new paid calls, or resume")
HISTORY = _key("h", "history", "history", "History, with search and filters")
SPEND = _key("s", "app.spend", "spend", "Spending by day, project, session and tool")

KEYS = {
    "Decide": [
        _key(
            "a",
            "approve",
            "approve",
            "Approve the call on screen, or the marked calls",
            show=False,
        ),
        _key("d", "deny", "deny", "Deny it"),
        _key("A", "approve_run", "next N", "Approve it and the next N like it"),
        _key("e", "edit", "edit", "Edit a field of its arguments"),
        _key("E", "edit_json", "JSON", "Edit its arguments as JSON", show=False),
        _key("D", "deny_with_message", "message", "Deny it with a message for the agent"),
        _key("X", "deny(True)", "stop", "Deny it and end the agent's turn", show=False),
        _key("plus", "extend", "time", "Give it more time", "+"),
        LOWER_CAP,
        _key("escape", "undo", "undo", "Undo your changes and marks", "Esc", show=False),
        _key("space", "mark", "mark", "Mark it, to decide several together", "Space", show=False),
    ],
    "A script's loop": [ALLOW_MORE, REFUSE_REST],
    "Standing decisions": [
        BUDGET,
        GRANT_PROJECT,
        AWAY,
        _key("r", "revoke", "revoke", "Revoke a grant or a raised limit", show=False),
        RAISE_LIMIT,
        CLASS_TOOL,
        PAUSE,
    ],
    "Look": [
        _key("j,down", "move(1)", "down", "Next call", "j ↓", show=False),
        _key("k,up", "move(-1)", "up", "Previous call", "k ↑", show=False),
        _key("g,home", f"move(-{ALL_THE_WAY})", "first", "First call", show=False),
        _key("G,end", f"move({ALL_THE_WAY})", "last", "Last call", show=False),
        _key("v,enter", "view", "view", "Every argument in full", "v"),
        MEANWHILE,
        HISTORY,
        SPEND,
        _key(
            "exclamation_mark",
            "notices",
            "notices",
            "All problems, limits and grants",
            "!",
            show=False,
        ),
        _key("T", "app.next_theme", "theme", "Dark, light or the terminal's colours", show=False),
    ],
}
# Worth showing with no call, after the key that pauses.
IDLE_KEYS = (HISTORY, BUDGET, AWAY, SPEND, GRANT_PROJECT, MEANWHILE, HELP, QUIT)
HELP_NOTE = (
    "Here, Enter and clicks never approve. When the call on screen changes by itself, a is "
    "disarmed for a moment. A call that nobody answers in time is denied. Quitting loses nothing. "
    "In the dialogs of A, m and u, Ctrl+L also raises the dollar limits in the way."
)
