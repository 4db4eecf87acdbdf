"""The pages. Every module here is served."""
