"""The proxy that an agent's commands go through, which holds their paid requests."""
