"""Shell that keeps the keys of paid services from a command that the gateway cannot serve."""

from shlex import quote

WITHHELD = "withheld-by-spendgate"
# Those of the built-in profiles, for a day when the policy cannot be read.
BUILT_IN_KEYS = [
    *("SUME_API_KEY", "FAL_KEY", "FAL_KEY_SECRET", "REPLICATE_API_TOKEN", "ELEVENLABS_API_KEY"),
    *("HF_KEY", "HF_API_SECRET", "HF_CREDENTIALS", "HIGGSFIELD_API_KEY", "MINIMAX_API_KEY"),
    *("RUNWAYML_API_SECRET", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
]


def withholding(keys: list[str]) -> str:
    """A key is replaced rather than unset, or a program would take it from its .env file."""
    is_there = 'eval "[ \\"\\${$_spendgate_key-}\\" ]" || [ -e .env ]'
    withhold = f'export "$_spendgate_key={WITHHELD}" && _spendgate_withheld=1'
    return f"for _spendgate_key in {' '.join(keys)}; do if {is_there}; then {withhold}; fi; done"


def withholding_aloud(keys: list[str], why: str) -> str:
    words = f"spendgate: the gateway is off, so the keys of paid services are withheld. {why}"
    return f"{withholding(keys)}; echo {quote(words)} >&2"
