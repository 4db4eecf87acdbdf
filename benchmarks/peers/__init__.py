"""The gateways that Remit is measured against. Each checks its caller and adds the credential; none keeps a record."""
