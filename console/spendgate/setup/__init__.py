"""Wiring the gate into Claude Code, and checking that it holds."""
