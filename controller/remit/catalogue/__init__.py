"""Where plugin files come from: catalogues and importers."""
