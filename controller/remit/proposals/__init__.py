"""Every write to the config repository: a set of whole files on a base, pinned by its commit's hash."""
