"""What a request to a paid host may cost. Whatever is not known to be free is a charge."""

from __future__ import annotations

from spendgate_hook.core.charge import Charge, Doubt, ToolRef
from spendgate_hook.core.dns_names import is_dns_name
from spendgate_hook.core.money import micros, read_amount
from spendgate_hook.core.record import Json
from spendgate_hook.core.values import dig
from spendgate_hook.pricing.endpoints import Endpoint as Endpoint
from spendgate_hook.pricing.endpoints import profile_at, tables_at, tables_of
from spendgate_hook.pricing.free_routes import is_free_route, runs_fal_models
from spendgate_hook.pricing.request_models import is_readable, request_estimate, request_model
from spendgate_hook.pricing.table import find_price
from spendgate_hook.pricing.text_calls import is_text_call
from spendgate_hook.pricing.tools import price_tool, request_label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy


def paid_hosts(policy: Policy) -> dict[str, str]:
    """Map each host that the gateway must decrypt to its profile."""
    hosts: dict[str, str] = {}
    for name, table in tables_of(policy):
        for host in map(str.lower, table.hosts):
            if is_dns_name(host):  # a server's host may also be `localhost` or a number
                hosts.setdefault(host, name)
    return hosts


def key_variables(policy: Policy) -> dict[str, str]:
    """Map each environment variable that holds a service's key to its profile."""
    variables: dict[str, str] = {}
    for name, table in tables_of(policy):
        # The compiled policy is made of dicts, on which `keys` is a method.
        listed = table["keys"] if isinstance(table, dict) else table.keys
        for variable in listed:
            variables.setdefault(variable, name)
    return variables


def price_request(endpoint: Endpoint, fields: Json, policy: Policy) -> Charge | None:
    """Return None if the request is free."""
    profile = profile_at(endpoint.host, policy)
    if profile is None or is_free_route(endpoint, policy):
        return None
    if _is_json_rpc(endpoint, profile, fields):
        if fields.get("method") != "tools/call":
            return None
        name, arguments = dig(fields, "params.name"), dig(fields, "params.arguments") or {}
        if profile in policy.servers and isinstance(name, str) and isinstance(arguments, dict):
            charge = price_tool(ToolRef(profile=profile, name=name), arguments, policy)
            return None if charge is None or charge.preview else charge
    if is_readable(endpoint, fields) and _is_text(endpoint, profile, fields, policy):
        return None
    cap = _cap(profile, fields, policy)
    estimate = request_estimate(endpoint, profile, fields, policy)
    amounts = (cap, estimate, _flat_price(endpoint, policy))
    reserved = next((amount for amount in amounts if amount is not None), None)
    return Charge(
        profile=profile,
        label=request_label(profile),
        work={"endpoint": endpoint.name, "fields": fields},
        cap=cap,
        model=request_model(endpoint, profile, fields),
        estimate=estimate,
        reserved=reserved,
        doubt=Doubt.COST if reserved is None else None,
    )


def _is_json_rpc(endpoint: Endpoint, profile: str, fields: Json) -> bool:
    is_mcp = endpoint.is_mcp and not runs_fal_models(endpoint, profile)
    return is_mcp and not endpoint.is_upgrade and fields.get("jsonrpc") == "2.0"


def _is_text(endpoint: Endpoint, profile: str, fields: Json, policy: Policy) -> bool:
    model = request_model(endpoint, profile, fields)
    if profile in ("fal", "replicate"):  # one endpoint runs every kind of model
        price = find_price(profile, model, policy)
        return price is not None and price.is_text
    return is_text_call(endpoint, profile, model, fields)


def _cap(profile: str, fields: Json, policy: Policy) -> int | None:
    if profile not in policy.servers:
        return None
    cap = dig(fields, policy.servers[profile].cap)
    if isinstance(cap, str):  # the server may not take "2" for a number
        return None
    return read_amount(cap) or None


def _flat_price(endpoint: Endpoint, policy: Policy) -> int | None:
    for _, table in tables_at(endpoint.host, policy):
        if table.price_usd is not None:
            return micros(table.price_usd)
    return None
