"""The built-in `mail` plugin. It uses nothing that a third party's plugin could not."""
