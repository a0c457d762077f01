"""The Textual console."""

import os

# Textual paints on a timer, and only when something changed. At its usual 60 a second, the
# wait for that timer is most of the time between a key and its effect.
os.environ.setdefault("TEXTUAL_FPS", "500")
