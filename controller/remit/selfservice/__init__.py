"""The actions by which agents ask for changes and report obstacles."""
