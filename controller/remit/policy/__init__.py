"""Who may do what. Pure: the same config and call always give the same verdict."""
