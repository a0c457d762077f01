"""Remake the price table from LiteLLM's.

python -m spendgate_hook.pricing.make_table model_prices_and_context_window.json VERSION DATE
"""

import argparse
import json
import re
import tomllib
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from spendgate_hook.core.record import Json
from spendgate_hook.pricing.sizes import MEGAPIXEL
from spendgate_hook.pricing.table import FOLDER, Price

_PROFILES = {
    "openai": "openai",
    "gemini": "gemini",
    "fal_ai": "fal",
    "replicate": "replicate",
    "elevenlabs": "elevenlabs",
    "runwayml": "runway",
    "minimax": "minimax",
}
_TOKENS = {
    "input_cost_per_token": "in text",
    "input_cost_per_image_token": "in image",
    "input_cost_per_audio_token": "in audio",
    "input_cost_per_video_token": "in video",
    "output_cost_per_token": "out text",
    "output_cost_per_image_token": "out image",
    "output_cost_per_audio_token": "out audio",
    "output_cost_per_video_token": "out video",
}
_VARIANT = r"(?:(?P<quality>[a-z]+)/)?(?P<width>\d+)-x-(?P<height>\d+)/(?P<model>.+)"
_SNAPSHOT = r"-\d{4}-\d\d-\d\d$"
_DIGITS = 9  # enough for a price per token, and it drops what multiplying floats leaves behind

Tables = dict[str, dict[str, Json]]  # by profile, then by model


def make_tables(litellm: Json, own: Json) -> Tables:
    tables: Tables = {profile: {} for profile in _PROFILES.values()}
    variants = []
    for name, entry in litellm.items():
        provider = entry.get("litellm_provider")
        if provider not in _PROFILES:
            continue
        profile, model = _PROFILES[provider], name.removeprefix(f"{provider}/").lower()
        if variant := re.fullmatch(_VARIANT, model):
            variants.append((profile, variant, entry))
        elif row := _row(profile, model, _after_promotions(entry)):
            tables[profile][model] = row
    for profile, variant, entry in variants:
        _add_variant(tables[profile], profile, variant, entry)
    _add_own(tables, own)
    return tables


def _after_promotions(entry: Json) -> Json:
    """The table outlives a discount, so each price is the highest that is announced."""
    for later in entry.get("scheduled_pricing", []):
        entry = entry | {k: max(v, entry.get(k, 0)) for k, v in later.items() if "_cost_" in k}
    return entry


def _row(profile: str, model: str, entry: Json) -> Json:
    is_text = entry["mode"] in ("chat", "embedding")
    if is_text and profile in ("fal", "replicate"):
        return {"is_text": True}
    row = _rates(profile, model, entry)
    if profile == "fal":
        row |= _fal_unit(row, entry)
    if profile not in ("openai", "gemini"):
        return row
    tokens = {kind: entry[key] for key, kind in _TOKENS.items() if entry.get(key)}
    is_transcription = entry["mode"] == "audio_transcription"
    if tokens and (is_transcription or tokens.keys() & {"out image", "out audio", "out video"}):
        row["tokens"] = tokens
    if is_transcription and entry.get("input_cost_per_second"):
        row["billed_unit"] = entry["input_cost_per_second"]
    return row


def _rates(profile: str, model: str, entry: Json) -> Json:
    if entry.get("input_cost_per_character"):
        return {"per": "character", "rates": {"": entry["input_cost_per_character"]}}
    if entry["mode"] == "video_generation":
        return _video_rates(profile, entry)
    if model.startswith("lyria-") and "realtime" not in model:  # LiteLLM calls a song an image
        return {"per": "clip", "rates": {"": entry["output_cost_per_image"]}}
    if entry["mode"] == "image_generation":
        return _image_rates(profile, entry)
    return {}


def _video_rates(profile: str, entry: Json) -> Json:
    if clips := entry.get("output_cost_per_video_clip"):
        rates = {f"{length} {size}": usd for length in clips for size, usd in clips[length].items()}
        return {"per": "clip", "rates": rates}
    if entry.get("output_cost_per_video"):
        return {"per": "clip", "rates": {"": entry["output_cost_per_video"]}}
    base = entry.get("output_cost_per_second") or entry.get("output_cost_per_video_per_second")
    if not base:
        return {}
    tiers = _tiers(entry, "output_cost_per_second_")
    # For these two the plain price is that of 720p, and for the others that of the default size.
    if tiers and profile == "gemini":
        return {"per": "second", "rates": {"720p": base, "1080p": base} | tiers, "size": "720p"}
    if tiers and profile == "runway":
        return {"per": "second", "rates": {"720p": base} | tiers}
    return {"per": "second", "rates": {"": base} | tiers}


def _image_rates(profile: str, entry: Json) -> Json:
    base = entry.get("output_cost_per_image")
    if per_pixel := entry.get("output_cost_per_pixel"):
        row = {"per": "megapixel", "rates": {"": round(per_pixel * MEGAPIXEL, _DIGITS)}}
        is_one_by_default = base and base <= round(per_pixel * MEGAPIXEL, _DIGITS)
        return row | ({"size": "1k"} if is_one_by_default else {})
    if not base:
        return {}
    if profile == "gemini":
        return {"per": "image", "rates": {"1k": base}, "size": "1k"}
    if by_size := entry.get("provider_specific_entry", {}).get("runwayml_image"):
        return {"per": "image", "rates": _tiers(by_size, "output_cost_per_image_")}
    return {"per": "image", "rates": {"": base} | _tiers(entry, "output_cost_per_image_")}


def _tiers(entry: Json, prefix: str) -> Json:
    return {k.removeprefix(prefix).lower(): usd for k, usd in entry.items() if k.startswith(prefix)}


def _fal_unit(row: Json, entry: Json) -> Json:
    """Where an image has one price and no footnote, fal's billable unit is that image."""
    if unit := entry.get("output_cost_per_billable_unit"):
        return {"billed_unit": unit}
    is_plain_image = row.get("per") == "image" and len(row["rates"]) == 1
    if row.get("per") == "megapixel" or (is_plain_image and "metadata" not in entry):
        return {"billed_unit": row["rates"][""]}
    return {}


def _add_variant(table: dict[str, Json], profile: str, variant: re.Match[str], entry: Json) -> None:
    """LiteLLM's rows without a real quality have the lowest price, which no default is sure of."""
    if variant["quality"] in (None, "standard"):
        return
    row = table.setdefault(variant["model"], {})
    rates = {key: usd for key, usd in row.get("rates", {}).items() if key}
    usd = entry.get("output_cost_per_image") or entry["input_cost_per_image"]
    rates[f"{variant['quality']} {variant['width']}x{variant['height']}"] = usd
    row |= {"per": "image", "rates": rates}
    if profile == "fal":
        row.pop("billed_unit", None)
        row["quality"] = "high"
    if profile == "fal" and not variant["model"].endswith("/edit"):  # an edit keeps its size
        row["size"] = "1024x768"


def _add_own(tables: Tables, own: Json) -> None:
    for profile in own.keys() - {"default_seconds"}:
        table = tables.setdefault(profile, {})
        for model, written in own[profile].items():
            added = dict(written)
            if like := added.pop("like", None):
                other_profile, _, other = like.partition(":")
                added |= {key: tables[other_profile][other][key] for key in ("per", "rates")}
            snapshots = [name for name in table if re.sub(_SNAPSHOT, "", name) == model]
            for name in {model, *snapshots}:
                table[name] = table.get(name, {}) | added
    for table in tables.values():
        for model, row in table.items():
            for pattern, seconds in own["default_seconds"].items():
                if row.get("per") == "second" and fnmatchcase(model, pattern):
                    row["seconds"] = seconds


def write_tables(tables: Tables, folder: Path, heading: str) -> None:
    for profile, table in tables.items():
        lines = [heading]
        for model, row in sorted(table.items()):
            Price(**row)  # fails on a key that the hook would not know
            lines.append(f"{model}\t{json.dumps(row, separators=(',', ':'))}")
        (folder / f"{profile}.tsv").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Remake the price table from LiteLLM's.")
    parser.add_argument("file", type=Path, help="LiteLLM's model_prices_and_context_window.json")
    parser.add_argument("version", help="the release of LiteLLM that it is from")
    parser.add_argument("date", type=date.fromisoformat, help="when it was fetched, as 2027-01-02")
    asked = parser.parse_args()
    own = tomllib.loads(Path(FOLDER, "own.toml").read_text())
    tables = make_tables(json.loads(asked.file.read_bytes()), own)
    heading = f"# {asked.date} From LiteLLM {asked.version} (MIT; see NOTICE) and own.toml."
    write_tables(tables, Path(FOLDER), heading)


if __name__ == "__main__":
    main()
