"""Identities that another party vouches for: workloads with a JWT, and operators with OpenID Connect."""
